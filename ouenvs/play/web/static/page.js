// Shows what the server sends, and sends it the person's input. All rules are the server's.

import { handleAt, paint, toPage } from "./paint.js";

const MOVE_MS = 33, SILENCE_MS = 15000, REDIRECT_MS = 5000;
const form = document.querySelector("form"), canvas = document.querySelector("canvas");
const waiting = document.querySelector("#waiting");
const key = ownKey();

let socket, silence, failures = 0, isOver = false;
let screen = 0, sent = 0, html = "", shapes = [], isPaintDue = false;
let pointer = null, hand = null, unsentMove = null, moveTimer = null;
const keysDown = new Map();

// The secret by which the server knows this browser again. An experimenter's link may bring a new one.
function ownKey() {
  const name = `ouenvs key ${location.pathname}`;
  const given = new URLSearchParams(location.hash.slice(1)).get("key");
  const drawn = [...crypto.getRandomValues(new Uint8Array(24))].map((byte) => byte.toString(16).padStart(2, "0"));
  try {
    localStorage.setItem(name, given ?? localStorage.getItem(name) ?? drawn.join(""));
    history.replaceState(null, "", location.pathname + location.search);
    return localStorage.getItem(name);
  } catch {  // storage is forbidden, so the address keeps it
    history.replaceState(null, "", `#key=${given ?? drawn.join("")}`);
    return given ?? drawn.join("");
  }
}

function connect() {
  socket = new WebSocket(new URL("line", location.href).href.replace(/^http/, "ws"));
  socket.onopen = () => {
    [screen, sent, hand] = [0, 0, null];
    socket.send(JSON.stringify([0, "hello", key, Object.fromEntries(new URLSearchParams(location.search))]));
  };
  socket.onmessage = (event) => receive(JSON.parse(event.data));
  socket.onclose = callAgain;
  expectMessage();
}

function expectMessage() {
  clearTimeout(silence);
  silence = setTimeout(callAgain, SILENCE_MS);
}

function callAgain() {
  clearTimeout(silence);
  socket.onclose = socket.onmessage = null;
  socket.close();
  if (isOver) return;
  const isInQueue = screen === 0 && !form.hidden && waiting.hidden;  // the page says why it must wait
  waiting.hidden = isInQueue;
  setTimeout(connect, (isInQueue ? 10000 : Math.min(300 * 2 ** failures++, 5000)) * (1 + Math.random() / 2));
}

function send(...message) {
  if (socket.readyState !== WebSocket.OPEN) return;
  socket.send(JSON.stringify([screen, ...message]));
  sent += message[0] !== "pong";
}

function receive(message) {
  expectMessage();
  if ("ping" in message) return send("pong", message.ping);
  if ("problems" in message) return showProblems(message.problems);
  if (message.screen !== screen) hand = null;
  [screen, failures, waiting.hidden] = [message.screen, 0, true];
  "html" in message ? showForm(message) : showFrame(message);
}

function showForm(page) {
  const isReturn = page.html === html && page.screen === 1;  // after a break in the line, what was typed stays
  [form.hidden, canvas.hidden, isOver] = [false, true, page.last];
  if (!isReturn) {
    form.innerHTML = html = page.html;
    window.scrollTo(0, 0);
  }
  const button = form.querySelector("button");
  if (button) {
    button.disabled = true;
    setTimeout(() => {
      button.disabled = false;
      if (!form.querySelector("fieldset") && document.body.scrollHeight <= innerHeight) button.focus();
    }, 1000 * page.wait);
  }
  if (page.link) setTimeout(() => location.assign(page.link), REDIRECT_MS);
}

function showProblems(problems) {
  for (const line of form.querySelectorAll(".problem")) {
    line.textContent = Object.hasOwn(problems, line.dataset.for) ? problems[line.dataset.for] : "";
  }
  form.querySelector(".problem:not(:empty)")?.parentElement.scrollIntoView({ block: "center" });
}

function showFrame({ count, changes, had }) {
  [form.hidden, canvas.hidden, html] = [true, false, ""];
  shapes.length = count;
  for (const [place, ...shape] of changes) shapes[place] = shape;
  if (hand && had >= hand.releasedAt) hand = null;  // not before, or the knob would jump back for a moment
  repaint();
}

function repaint() {
  if (isPaintDue) return;
  isPaintDue = true;
  requestAnimationFrame(() => {
    isPaintDue = false;
    if (!canvas.hidden) paint(canvas, shapes, hand);
  });
}

function sendMove() {
  clearTimeout(moveTimer);
  moveTimer = unsentMove && setTimeout(sendMove, MOVE_MS);
  if (unsentMove) send("move", ...unsentMove);
  unsentMove = null;
}

function release() {
  if (pointer === null) return;
  pointer = null;
  sendMove();
  send("up");
  if (hand) hand.releasedAt = sent;
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0 || pointer !== null) return;
  const point = toPage(canvas, event), part = handleAt(shapes, point);
  [pointer, hand] = [event.pointerId, part ? { part, point, releasedAt: Infinity } : null];
  canvas.setPointerCapture(pointer);
  send("down", ...point, event.pointerType);
  repaint();
};
canvas.onpointermove = (event) => {
  if (event.pointerId !== pointer) return;
  unsentMove = toPage(canvas, event);
  if (hand) hand.point = unsentMove;
  if (!moveTimer) sendMove();
  repaint();
};
addEventListener("pointerup", (event) => event.pointerId === pointer && release());
addEventListener("pointercancel", (event) => event.pointerId === pointer && release());
canvas.oncontextmenu = (event) => event.preventDefault();

addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (canvas.hidden || event.ctrlKey || event.metaKey || event.altKey || /^(F\d+|Escape)$/.test(event.key)) return;
  event.preventDefault();
  if (event.repeat) return;
  keysDown.set(event.code, event.key);
  send("key", event.key, event.code, event.shiftKey);
});
addEventListener("keyup", (event) => keysDown.delete(event.code) && send("keyup", event.key, event.code));
addEventListener("blur", () => {
  release();
  keysDown.forEach((name, code) => send("keyup", name, code));
  keysDown.clear();
});

// A track has no knob until it is touched, so that it suggests no answer.
for (const kind of ["input", "click"]) {
  form.addEventListener(kind, ({ target }) => {
    if (target.type !== "range") return;
    target.classList.remove("unset");
    target.previousSibling.value = Number(target.dataset.least) + Number(target.value);
  });
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const answers = new FormData(form);
  for (const track of form.querySelectorAll(".unset")) answers.delete(track.name);
  send("form", Object.fromEntries([...answers].map(([name, given]) => [name.replace("answer-", ""), given])));
});

addEventListener("resize", repaint);
addEventListener("hashchange", () => location.hash.startsWith("#key=") && location.reload());
Promise.allSettled(["", "bold "].map((weight) => document.fonts.load(`${weight}16px "Canvas Sans"`))).then(connect);
