// Runs in the console's page, before its own scripts, and times what appears there.

const PATIENCE_MS = 60_000;
const nextFrame = () => new Promise(requestAnimationFrame);

/** A message that is posted while a frame is made arrives after that frame's paint. */
function afterPaint(resolve) {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => resolve(performance.timeOrigin + performance.now());
  port2.postMessage(null);
}

globalThis.probe = {
  /** `seen` becomes the time at which the first frame with this text was painted. */
  await(text) {
    const shows = () => document.querySelector("main")?.textContent.includes(text);
    if (shows()) throw new Error(`"${text}" is there already`);
    this.seen = new Promise((resolve, reject) => {
      const timer = setTimeout(reject, PATIENCE_MS, new Error(`"${text}" did not appear`));
      // A new observer reports in the frame under way, or else in the next: the one that paints it.
      const frame = new ResizeObserver(() => {
        frame.disconnect();
        afterPaint(resolve);
      });
      new MutationObserver((_, observer) => {
        if (!shows()) return;
        observer.disconnect();
        clearTimeout(timer);
        frame.observe(document.body);
      }).observe(document, { subtree: true, childList: true, characterData: true });
    });
  },

  async scroll(selector, pixels, frames) {
    const box = document.querySelector(selector);
    const times = [];
    let moved = 0;
    for (let last = await nextFrame(); times.length < frames; ) {
      const top = box.scrollTop;
      box.scrollTop += pixels;
      moved += box.scrollTop !== top;
      const now = await nextFrame();
      times.push(now - last);
      last = now;
    }
    return { times, moved };
  },

  /** Scrolls up until `text` is drawn, and returns the most elements that the page had. */
  async climb(selector, text) {
    const box = document.querySelector(selector);
    const deadline = performance.now() + 5 * PATIENCE_MS;
    let most = 0;
    while (!box.textContent.includes(text)) {
      if (performance.now() > deadline) throw new Error(`"${text}" was not reached`);
      box.scrollTop = 0;
      await nextFrame();
      most = Math.max(most, document.querySelectorAll("*").length);
    }
    return most;
  },
};

const awaited = location.protocol === "http:" && sessionStorage.getItem("awaited");
if (awaited) probe.await(awaited);
