// As diary.py. The proof comes through `fetch`, which crashes a node that was restored wrongly.

const { createHash, randomBytes } = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");
const readline = require("node:readline");

const token = randomBytes(16);
const heard = [];
const diary = fs.openSync("diary.txt", "wx");

const server = http.createServer((_, reply) => {
  reply.end(createHash("sha256").update(token).digest("hex"));
});
server.listen(0, "127.0.0.1", async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    heard.push(line);
    fs.writeSync(diary, `${line}\n`);
    const reply = await fetch(`http://127.0.0.1:${server.address().port}`);
    console.log(JSON.stringify({ proof: await reply.text(), heard }));
  }
});
