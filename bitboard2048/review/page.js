"use strict";
const byId = (id) => document.getElementById(id);
const game = JSON.parse(byId("data").textContent); // see page.py
const moves = game.turns.length;

const INACCURACY = 2, MISTAKE = 3; // a grade is a number from 0 (best) to 4 (blunder)
const SWIPE = 24, DRAG = 10; // the pixels that a finger must travel for each
const REACH = { touch: 18, pen: 12, mouse: 8 }; // the pixels from a dot within which a tap takes it
const ADDRESS_DELAY = 350; // in milliseconds: Safari lets an address change 100 times in 30 seconds

const movesGraded = (least) => game.grades.flatMap((grade, index) => (grade >= least ? [index + 1] : []));
const mistakes = movesGraded(MISTAKE);
const stops = mistakes.length ? mistakes : movesGraded(INACCURACY); // for "Next mistake"
const puzzles = Object.keys(game.puzzles).map(Number); // in the order of play

let move = 1; // the number of the one about to be played, or one more at the end
let lineStep = 0; // how many moves of the best line are on the board
let inQuiz = false;
const firstTries = new Map(); // for each puzzle that was answered, whether the first answer was good

// ---- Drawing

const count = (number) => number.toLocaleString("en");
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clamp = (number, low, high) => Math.min(Math.max(number, low), high);

// Append an element, HTML or SVG as its parent is, and return it.
function add(parent, tag, text = "", attributes = {}) {
  const child = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  child.textContent = text;
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return child;
}

function addLink(parent, text, number) {
  add(parent, "a", text, { href: `#${number}` }).onclick = (event) => {
    event.preventDefault();
    jump(number);
    scrollToBoard();
  };
}

// `code` has a character for each cell. `notes` has, for an empty cell, a text and a danger from 0 to 1.
function drawBoard(board, code, notes = {}) {
  board.replaceChildren();
  [...code].forEach((tileCode, cell) => {
    const [text, background, color] = game.tiles[tileCode] ?? [notes[cell]?.[0] ?? "", "", ""];
    const tile = add(board, "div", text);
    Object.assign(tile.style, { background, color });
    tile.style.setProperty("--letters", Math.max(text.length, cell in notes ? 4 : 1));
    if (cell in notes) {
      tile.className = "note";
      tile.style.setProperty("--danger", 0.6 * notes[cell][1]);
    }
  });
}

function say(text, style = "") {
  Object.assign(byId("verdict"), { textContent: capital(text), className: style, scrollTop: 0 });
}

function scrollToBoard() {
  if (byId("stage").getBoundingClientRect().top < 0 || byId("verdict").getBoundingClientRect().top < 0) {
    scrollTo(0, 0);
  }
}

// ---- The game, and the best line

const bestLine = () => game.reasons[move]?.line ?? [];

function show(number, step = 0) {
  move = clamp(number, 1, moves + 1);
  lineStep = clamp(step, 0, bestLine().length);
  inQuiz = false;
  document.body.className = lineStep ? "line" : "";
  if (lineStep) showLine(); else showMove();
  showReason(game.reasons[move]);
  for (const end of ["x1", "x2"]) byId("here").setAttribute(end, graphX(Math.min(move, moves)));
  byId("back").disabled = !lineStep && move === 1;
  byId("forward").disabled = lineStep ? lineStep === bestLine().length : move > moves;
  byId("earlier").disabled = !(stops[0] < move);
  byId("later").disabled = !(stops.at(-1) > move);
  byId("line").disabled = !bestLine().length;
  byId("line").textContent = lineStep ? "Back to the game" : "Best line";
}

function showMove() {
  const place = move > moves ? "The end" : `Move ${count(move)} of ${count(moves)}`;
  byId("place").textContent = `${place}, score ${game.scores[move - 1]}`;
  drawBoard(byId("board"), game.boards[move - 1]);
  say(game.turns[move - 1] ?? game.ending, `grade${game.grades[move - 1] ?? 0}`);
}

function showLine() {
  const [name, code] = bestLine()[lineStep - 1];
  byId("place").textContent = `Best line from move ${count(move)}: ${lineStep} of ${bestLine().length}`;
  drawBoard(byId("board"), code);
  say(`${lineStep === 1 ? "The best move is" : "Then"} ${name}. The new tile is one that might have come.`);
}

function showReason(reason) {
  byId("why").hidden = !reason;
  if (!reason) return;
  byId("sentence").textContent = reason.sentence;
  byId("legend").textContent = reason.legend;
  for (const side of ["played", "best"]) {
    const [caption, code, notes] = reason[side];
    byId(`${side}-title`).textContent = `${capital(side)}: ${caption}`;
    drawBoard(byId(side), code, notes);
  }
}

function followLine(step) {
  show(move, step);
  scrollToBoard();
}

// ---- The address. A step replaces it, and a jump adds to the history, so that Back undoes the jump.

let addressTimer, writtenAt = -Infinity;

function writeAddress() {
  clearTimeout(addressTimer);
  writtenAt = performance.now();
  history.replaceState(null, "", `#${move}`);
}

function go(number = move) {
  show(number);
  clearTimeout(addressTimer);
  const wait = writtenAt + ADDRESS_DELAY - performance.now();
  if (wait > 0) addressTimer = setTimeout(writeAddress, wait); else writeAddress();
}

function jump(number) {
  writeAddress();
  const from = move;
  show(number);
  if (move !== from) history.pushState(null, "", `#${move}`);
}

function readAddress() {
  clearTimeout(addressTimer);
  show(parseInt(location.hash.slice(1)) || game.opening.move);
}

// ---- Find the better move

function ask(number) {
  go(number);
  inQuiz = true;
  document.body.className = "quiz";
  showReason(null);
  byId("place").textContent = `Position ${asked.size + 1} of ${puzzles.length}: move ${count(move)}`;
  say(`Here the player moved ${game.puzzles[move].played}. What is better? ${describeTally()}`);
  byId("next").textContent = nextPuzzle() ? "Next position" : "Finish";
  scrollToBoard();
}

function describeTally() {
  const found = [...firstTries.values()].filter(Boolean).length;
  return firstTries.size ? `You found ${found} of ${firstTries.size} at the first try.` : "";
}

let asked = new Set(); // since the quiz was last started

// The puzzles come in the order of play, and go round to those before the one that came first.
function nextPuzzle() {
  const left = puzzles.filter((number) => !asked.has(number) && !(inQuiz && number === move));
  return left.find((number) => number >= move) ?? left[0];
}

function startQuiz() {
  if (!puzzles.length) return;
  asked = new Set();
  jump(nextPuzzle());
  ask(move);
}

function askNext() {
  asked.add(move);
  if (nextPuzzle()) return ask(nextPuzzle());
  show(move);
  say(`That was the last position. ${describeTally()}`);
}

const OFFSETS = { left: "-8px 0", right: "8px 0", up: "0 -8px", down: "0 8px" };

function answer(name, isGivenAway = false) {
  const choice = game.puzzles[move].answers[name];
  if (!choice) return say(`Nothing moves ${name}. Try another.`);
  const [grade, sentence] = choice, isGood = grade < INACCURACY;
  if (!firstTries.has(move)) firstTries.set(move, isGood && !isGivenAway);
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) {
    byId("board").animate({ translate: ["0 0", OFFSETS[name], "0 0"] }, 180);
  }
  if (!isGood) return say(`${sentence} Try another.`, `grade${grade}`);
  say(`${isGivenAway ? "" : "Yes: "}${sentence} ${game.reasons[move]?.sentence ?? ""}`, "found");
  document.body.classList.add("solved");
  showReason(game.reasons[move]);
}

// ---- Buttons, keys and swipes

const step = (by) => (lineStep ? followLine(lineStep + by) : go(move + by));
const actions = {
  back: () => step(-1),
  forward: () => step(1),
  earlier: () => go(stops.findLast((stop) => stop < move)),
  later: () => go(stops.find((stop) => stop > move)),
  line: () => followLine(lineStep ? 0 : 1),
  quiz: startQuiz,
  left: () => answer("left"),
  right: () => answer("right"),
  up: () => answer("up"),
  down: () => answer("down"),
  reveal: () => answer(game.puzzles[move].best, true),
  next: askNext,
  leave: () => show(move),
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;

const gameKeys = { ArrowLeft: actions.back, ArrowRight: actions.forward, p: actions.earlier,
  n: actions.later, Home: () => go(1), End: () => go(moves + 1), f: startQuiz, Escape: actions.leave };
const quizKeys = { ArrowLeft: actions.left, ArrowRight: actions.right, ArrowUp: actions.up,
  ArrowDown: actions.down, a: actions.left, d: actions.right, w: actions.up, s: actions.down,
  "?": actions.reveal, n: askNext, Escape: actions.leave };

function actionOfKey(key) {
  if (inQuiz) return quizKeys[key];
  // Where there is no line to follow, these two scroll the page as usual.
  if (key === "ArrowDown" && bestLine().length) return () => followLine(lineStep + 1);
  if (key === "ArrowUp" && lineStep) return actions.back;
  return gameKeys[key];
}

onkeydown = (event) => {
  const action = actionOfKey(event.key);
  if (action && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    action();
  }
};

let swipeStart;
byId("board").onpointerdown = (event) => {
  swipeStart = event.isPrimary ? event : null; // a second finger is a pinch
  byId("board").setPointerCapture(event.pointerId); // a swipe may end off the board
};
byId("board").onpointerup = (event) => {
  if (!swipeStart) return;
  const across = event.clientX - swipeStart.clientX, down = event.clientY - swipeStart.clientY;
  swipeStart = null;
  if (Math.hypot(across, down) < SWIPE) return;
  const isSideways = Math.abs(across) > Math.abs(down);
  if (inQuiz && isSideways) answer(across < 0 ? "left" : "right");
  else if (inQuiz) answer(down < 0 ? "up" : "down");
  else if (isSideways) step(-Math.sign(across));
};

// Chrome takes a quick swipe for a fling even where nothing scrolls, and spends the next tap on
// stopping it. So the swipes that the page uses are kept from the browser.
function claimSwipes(element, startOfSwipe) {
  element.addEventListener("touchmove", (event) => {
    const start = startOfSwipe(), [{ clientX, clientY }] = event.touches;
    if (!start || !event.cancelable || event.touches.length > 1) return;
    const isSideways = Math.abs(clientX - start.clientX) > Math.abs(clientY - start.clientY);
    if (isSideways || (inQuiz && element === byId("board"))) event.preventDefault();
  }, { passive: false });
}
claimSwipes(byId("board"), () => swipeStart);
claimSwipes(byId("chart"), () => press);

// ---- The graph

const shareOfGame = (number) => (number - 0.5) / Math.max(moves, 1);
const graphX = (number) => `${100 * shareOfGame(number)}%`;
const graphY = (height) => `${100 * (1 - height)}%`;

function drawGraph({ title, heights, span, labels, ticks, dots }) {
  byId("graph-title").textContent = title;
  const points = heights.map((height, index) => [Math.min(((index + 0.5) * span) / moves, 1), 1 - height]);
  byId("curve").setAttribute("points", points.join(" "));
  const scale = byId("scale");
  for (const [height, label] of labels) {
    const y = graphY(height);
    add(scale, "line", "", { x1: 0, x2: "100%", y1: y, y2: y });
    add(scale, "text", label, { x: -6, y, dy: "0.35em", "text-anchor": "end" });
  }
  add(scale, "text", "Move", { x: -6, y: "100%", dy: "1.5em", "text-anchor": "end" });
  for (const number of ticks) {
    add(scale, "text", count(number), { x: graphX(number), y: "100%", dy: "1.5em", "text-anchor": "middle" });
  }
  for (const { first, last, cells: [goal] } of game.endgames) {
    const x = graphX(first - 0.5);
    add(scale, "line", "", { x1: x, x2: x, y1: -12, y2: "100%" });
    if (last - first > moves / 5) add(scale, "text", `for ${goal}`, { x, dx: 3, y: -5 });
  }
  const gradeOf = ([number]) => game.grades[number - 1];
  for (const dot of [...dots].sort((a, b) => gradeOf(a) - gradeOf(b))) { // the worst on top
    const [number, height] = dot, place = { cx: graphX(number), cy: graphY(height) };
    if (gradeOf(dot) >= INACCURACY) add(byId("marks"), "circle", "", { ...place, r: 4, class: `grade${gradeOf(dot)}` });
    if (number === game.turningPoint) add(byId("marks"), "circle", "", { ...place, r: 7, class: "turning" });
  }
  if (game.turningPoint) add(byId("key"), "span", "\u25ef turning point");
  ["inaccuracy", "mistake", "blunder"].forEach((name, index) => {
    const style = `grade${INACCURACY + index}`;
    if (byId("marks").querySelector(`.${style}`)) add(byId("key"), "span", `\u25cf ${name}`, { class: style });
  });
}

// Return the move of the nearest dot within `reach` of a pointer, or else the move under it.
function moveAt({ clientX, clientY }, reach) {
  const { left, top, width, height } = byId("graph").getBoundingClientRect();
  let nearest = clamp(Math.ceil((moves * (clientX - left)) / width), 1, moves);
  for (const [number, dotHeight] of game.graph.dots) {
    const x = left + width * shareOfGame(number), y = top + height * (1 - dotHeight);
    const distance = Math.hypot(x - clientX, y - clientY);
    if (distance < reach) [nearest, reach] = [number, distance];
  }
  return nearest;
}

// A press alone changes nothing, since it may be the start of a scroll.
let press, isDragging;
byId("chart").onpointerdown = (event) => {
  const { top, bottom } = byId("graph").getBoundingClientRect();
  const isOnGraph = event.clientY > top - REACH.touch && event.clientY < bottom + REACH.touch;
  [press, isDragging] = [isOnGraph && event.isPrimary ? event : null, false];
};
byId("chart").onpointermove = (event) => {
  if (!press || !event.buttons) return;
  const across = Math.abs(event.clientX - press.clientX), down = Math.abs(event.clientY - press.clientY);
  if (isDragging) {
    go(moveAt(event, 0));
  } else if (across > Math.max(DRAG, 2 * down)) {
    isDragging = true;
    jump(moveAt(event, 0));
  }
};
// A phone shifts a click toward what it takes for the target, so the place is that of the press.
byId("chart").onclick = () => {
  if (press && !isDragging) jump(moveAt(press, REACH[press.pointerType] ?? REACH.touch));
  press = null;
};

// ---- The parts that never change

function drawHabit({ text, figures, example, caption, times, moves: numbers }) {
  const card = add(byId("habits"), "div", "", { class: "habit" });
  add(card, "h3", text);
  const words = add(card, "div");
  add(words, "p", figures);
  const line = add(words, "p");
  addLink(line, `Move ${count(example)}`, example);
  line.append(`: ${caption}`);
  drawBoard(add(add(card, "figure"), "div", "", { class: "board" }), game.boards[example - 1]);
  const list = add(card, "details");
  add(list, "summary", numbers.length < times ? `The first ${numbers.length} such moves` : "Every such move");
  for (const number of numbers) addLink(list, count(number), number);
}

function drawReport() {
  if (moves) addLink(byId("opening"), `Move ${count(game.opening.move)}`, game.opening.move);
  byId("opening").append(moves ? `. ${game.opening.why}` : game.ending);
  game.habits.forEach(drawHabit);
  if (!game.habits.length) add(byId("habits"), "p", "No costly habit shows in this game.");
  for (const line of game.summary) add(byId("summary"), "p", line);

  const headings = add(byId("endgames"), "tr");
  for (const heading of game.headings) add(headings, "th", heading, { scope: "col" });
  for (const { first, cells: [goal, ...figures] } of game.endgames) {
    const row = add(byId("endgames"), "tr");
    addLink(add(row, "td"), goal, first);
    for (const figure of figures) add(row, "td", figure);
  }
  byId("endgame-legend").textContent = game.endgameLegend;

  for (const list of ["highlights", "moments"]) {
    for (const [number, text] of game[list]) {
      addLink(add(byId(list), "li", "", { class: `grade${game.grades[number - 1]}` }), text, number);
    }
  }
  if (!game.highlights.length) add(byId("highlights"), "li", "No move was marked.");
  byId("all-moments").hidden = game.moments.length <= game.highlights.length;
  byId("all-moments").firstChild.textContent = `All ${game.moments.length}, in the order of play`;
  byId("footnote").textContent = game.footnote;
}

document.body.style.setProperty("--rows", game.rows);
document.body.style.setProperty("--cols", game.cols);
byId("quiz").disabled = !puzzles.length;
drawReport();
drawGraph(game.graph);
onpopstate = readAddress; // which also comes when the reader edits the address
readAddress();
