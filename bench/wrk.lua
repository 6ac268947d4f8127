-- Posts the file named after `--`, and prints the results as a last line of JSON.

local threads = {}
not_ok = 0

function setup(thread)
    table.insert(threads, thread)
end

function init(args)
    wrk.method = "POST"
    wrk.body = assert(io.open(args[1], "rb")):read("*a")
end

-- wrk's own count leaves out redirects.
function response(status, _, body)
    if status < 200 or status > 299 then
        not_ok = not_ok + 1
        if not_ok == 1 then print("status " .. status .. ": " .. tostring(body)) end
    end
end

function done(summary, latency)
    local errors = summary.errors
    local failed = errors.connect + errors.read + errors.write + errors.timeout
    for _, thread in ipairs(threads) do
        failed = failed + thread:get("not_ok")
    end
    print(string.format('{"completed": %d, "failed": %d, "us": %d, "p50_us": %d}',
        summary.requests, failed, summary.duration, latency:percentile(50)))
end
