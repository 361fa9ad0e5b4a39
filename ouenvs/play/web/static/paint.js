// Paints the shapes that ouenvs/drawing/sketch.py describes. It lays out nothing.

const WIDTH = 960, HEIGHT = 600;
const STARTS_RIGHT_TO_LEFT = /^\P{L}*[\p{Script=Hebrew}\p{Script=Arabic}\p{Script=Syriac}\p{Script=Thaana}]/u;

// How the page lies on the canvas, in CSS pixels.
function fit(canvas) {
  const zoom = Math.min(canvas.clientWidth / WIDTH, canvas.clientHeight / HEIGHT);
  return { zoom, left: (canvas.clientWidth - WIDTH * zoom) / 2, top: (canvas.clientHeight - HEIGHT * zoom) / 2 };
}

export function toPage(canvas, event) {
  const { zoom, left, top } = fit(canvas);
  return [(event.clientX - left) / zoom, (event.clientY - top) / zoom].map((each) => Math.round(100 * each) / 100);
}

// The name of the part whose knob goes with a hand that presses here, if there is one.
export function handleAt(shapes, [x, y]) {
  const inside = ([left, top, width, height]) => x >= left && x < left + width && y >= top && y < top + height;
  return shapes.find(([kind, , area]) => kind === "handle" && inside(area))?.[1];
}

// How far a knob is from the hand, and the value there.
function follow([x, y], [left, top, width, height], drawn, [low, high, digits], stops) {
  let share = Math.min(Math.max(width > height ? (x - left) / width : (top + height - y) / height, 0), 1);
  if (stops) share = Math.round(share * (stops - 1)) / (stops - 1);
  const gap = share - drawn, scale = 10 ** digits;
  const value = String(Math.round((low + share * (high - low)) * scale) / scale).replace("-", "−");
  return width > height ? { dx: gap * width, dy: 0, value } : { dx: 0, dy: -gap * height, value };
}

function trace(pen, points, scale = 1) {
  for (let i = 0; i < points.length; i += 2) pen.lineTo(points[i] / scale, points[i + 1] / scale);
}

const PAINTERS = {
  box(pen, { dx, dy }, x, y, width, height, radius, edge) {
    pen.roundRect(x + dx + edge / 2, y + dy + edge / 2, width - edge, height - edge, radius);
    pen.lineWidth = edge;
    edge ? pen.stroke() : pen.fill();
  },
  circle(pen, { dx, dy }, x, y, radius) {
    pen.arc(x + dx, y + dy, Math.max(radius, 0), 0, 2 * Math.PI);
    pen.fill();
  },
  polygon(pen, _, ...points) {
    trace(pen, points);
    pen.fill();
  },
  line(pen, { dx, dy }, width, startX, startY, endX, endY) {
    trace(pen, [startX, startY, endX + dx, endY + dy]);
    pen.lineWidth = width;
    pen.stroke();
  },
  curve(pen, _, width, tenths) {
    trace(pen, tenths, 10);
    pen.lineWidth = width;
    pen.stroke();
  },
  text(pen, { dx, dy, value }, lines, x, y, width, height, size, bold, side) {
    pen.font = `${bold ? "bold " : ""}${size}px "Canvas Sans", sans-serif`;
    const across = x + dx + width * { left: 0, center: 0.5, right: 1 }[side];
    (value === undefined ? lines : [value]).forEach((line, row) => {
      pen.direction = STARTS_RIGHT_TO_LEFT.test(line.replace(/\u2068.*?\u2069/g, "")) ? "rtl" : "ltr";
      pen.textAlign = side;
      const baseline = y + dy + (row * height) / lines.length + 0.93 * size;
      pen.fillText(line, across, baseline, value === undefined ? width + 1 : WIDTH);
    });
  },
};

// `hand` is null, or the name of a part and the point at which it is held.
export function paint(canvas, shapes, hand) {
  const { zoom, left, top } = fit(canvas), dense = window.devicePixelRatio;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((each) => Math.round(each * dense));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d"), still = { dx: 0, dy: 0 };
  pen.resetTransform();
  pen.clearRect(0, 0, width, height);
  pen.setTransform(zoom * dense, 0, 0, zoom * dense, left * dense, top * dense);
  pen.lineJoin = "round";
  let moved = still;
  for (const [kind, first, ...rest] of shapes) {
    if (kind === "handle" || kind === "end") {
      moved = kind === "handle" && hand?.part === first ? follow(hand.point, ...rest.slice(1)) : still;
    } else {
      pen.fillStyle = pen.strokeStyle = `rgb(${first})`;
      pen.beginPath();
      PAINTERS[kind](pen, moved, ...rest);
    }
  }
}
