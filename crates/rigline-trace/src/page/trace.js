"use strict";
// Everything from the run goes into the page through `element`, as text and never as markup.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const { steps, texts } = run;

const ROW_HEIGHT = 22;
const LONGEST_ROW = 2000;
const SIGNS = { passed: "✓", failed: "✗", skipped: "–", handled: "!" };
const OUTCOMES = { Timeout: "Timed out", Parse: "Refused", Connection: "Could not start" };
const ROLES = { screen: "Screen", terminal: "Terminal", console: "Console" };

const startOf = (step) => Math.max(0, step.end - step.took);
const total = Math.max(1, steps.at(-1)?.end ?? 0);
let chosen = 0;

function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children.flat().filter((child) => child != null));
  return made;
}

function time(micros) {
  if (micros < 1e3) return `${Math.round(micros)} µs`;
  if (micros < 1e6) return `${(micros / 1e3).toFixed(micros < 1e4 ? 1 : 0)} ms`;
  if (micros < 6e7) return `${(micros / 1e6).toFixed(2)} s`;
  return `${Math.floor(micros / 6e7)} min ${Math.floor((micros % 6e7) / 1e6)} s`;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sign = (step) => element("span", "sign", step.kind === "log" ? "·" : SIGNS[step.state]);

// A list that makes only the rows in view, so that its length costs nothing.
class Rows {
  constructor(view, makeRow) {
    Object.assign(this, { view, makeRow, count: 0, body: element("div", "rows") });
    view.append(this.body);
    view.addEventListener("scroll", () => this.draw());
  }

  reveal(count, index) {
    this.count = count;
    this.body.style.height = `${count * ROW_HEIGHT}px`;
    const { scrollTop, clientHeight } = this.view;
    const top = index * ROW_HEIGHT;
    if (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight) {
      this.view.scrollTop = top - Math.floor(clientHeight / ROW_HEIGHT / 2) * ROW_HEIGHT;
    }
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.view.scrollTop / ROW_HEIGHT) - 10);
    const end = Math.min(this.count, first + Math.ceil(this.view.clientHeight / ROW_HEIGHT) + 20);
    const rows = [];
    for (let index = first; index < end; index++) {
      rows.push(this.makeRow(index));
      rows.at(-1).style.top = `${index * ROW_HEIGHT}px`;
    }
    this.body.replaceChildren(...rows);
  }
}

// The list of steps.

const entries = [];
const entryOfStep = steps.map((step, index) => {
  const before = steps[index - 1];
  const missing = step.number - (before?.number ?? 0) - 1;
  if (missing) entries.push({ kind: "gap", label: `${counted(missing, "step")} left out` });
  if (step.group != null && step.group !== before?.group) {
    entries.push({ kind: "heading", label: texts[step.group] });
  }
  return entries.push({ index }) - 1;
});

const stepRows = new Rows(byId("steps"), (at) => {
  const { kind, label, index } = entries[at];
  if (kind) return element("div", `row ${kind}`, label);
  const step = steps[index];
  const row = element(
    "div",
    `row ${step.state} ${step.kind}`,
    sign(step),
    element("span", "text", texts[step.text].slice(0, LONGEST_ROW).split("\n")[0]),
    element("span", "faint", step.took && step.state !== "skipped" ? time(step.took) : ""),
  );
  row.classList.toggle("chosen", index === chosen);
  Object.assign(row, { id: `step-${step.number}`, role: "option", onclick: () => choose(index) });
  Object.assign(row, { ariaSelected: index === chosen, ariaPosInSet: index + 1, ariaSetSize: steps.length });
  return row;
});

// The script.

const sourceLines = run.sources.map(([, text]) => text.replace(/\n$/, "").split("\n"));
const stepsAtLine = Map.groupBy(steps.keys(), (index) => steps[index].at?.slice(0, 2).join());
let shownSource = 0;

const sourceRows = new Rows(byId("source"), (index) => {
  const own = stepsAtLine.get(`${shownSource},${index + 1}`) ?? [];
  const isChosen = own.includes(chosen);
  const step = steps[isChosen ? chosen : (own.find((at) => steps[at].state === "failed") ?? own[0])];
  const row = element(
    "div",
    `row ${step?.state ?? ""} ${isChosen ? "chosen" : ""}`,
    element("span", "number", String(index + 1).padStart(String(sourceRows.count).length)),
    step ? sign(step) : element("span", "sign"),
    element("span", "text", sourceLines[shownSource][index].slice(0, LONGEST_ROW)),
  );
  if (step) row.onclick = () => choose(own.find((at) => at > chosen) ?? own[0]);
  return row;
});

function showSource(step) {
  shownSource = step.at?.[0] ?? shownSource;
  byId("path").textContent = run.sources[shownSource]?.[0] ?? "Script";
  const line = step.at ? step.at[1] - 1 : Math.ceil(byId("source").scrollTop / ROW_HEIGHT);
  sourceRows.reveal(sourceLines[shownSource]?.length ?? 0, line);
}

// The timeline.

function drawTimeline() {
  const canvas = byId("timeline");
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const use = (name) => {
    canvas.style.color = `var(--${name})`;
    pen.fillStyle = getComputedStyle(canvas).color;
  };
  const x = (micros) => 14 + (micros / total) * (width - 28);
  const bar = (step, top, tall) => {
    const left = x(startOf(step));
    pen.fillRect(left, top, Math.max(2, x(step.end) - left - 1), tall);
  };
  use("faint");
  pen.font = "10px system-ui, sans-serif";
  for (let part = 0; part <= 4; part++) {
    pen.textAlign = { 0: "left", 4: "right" }[part] ?? "center";
    pen.fillText(part ? time((total * part) / 4) : "0", x((total * part) / 4), 11);
  }
  for (const state of ["passed", "handled", "failed"]) {
    use(state);
    for (const step of steps) if (step.state === state) bar(step, 16, 13);
  }
  use("accent");
  if (steps.length) bar(steps[chosen], 31, 4);
}

byId("timeline").onclick = ({ offsetX, target }) => {
  const micros = ((offsetX - 14) / (target.clientWidth - 28)) * total;
  const index = steps.findIndex((step) => step.end >= micros);
  choose(index < 0 ? steps.length - 1 : index);
};

// One step.

// What the reader has folded or unfolded stays so from step to step.
const unfolded = new Map();

function section(title, note, body, isOpen = true) {
  const summary = element("summary", "", title, element("span", "faint", note));
  const made = element("details", "", summary, body);
  made.open = unfolded.get(title) ?? isOpen;
  summary.onclick = () => unfolded.set(title, !made.open);
  return made;
}

const block = (text) => element("pre", "", text);
const leftOut = () => block("Left out of this trace.");

function picture(index, description, mark) {
  if (index == null) return leftOut();
  const image = Object.assign(new Image(), { alt: description });
  image.src = `data:image/png;base64,${run.pictures[index]}`;
  if (!mark) return element("div", "picture", image);
  const [[x, y, width, height], isMatch] = mark;
  const box = element("div", isMatch ? "box match" : "box miss");
  image.onload = () => {
    const across = (pixels) => `${(100 * pixels) / image.naturalWidth}%`;
    const down = (pixels) => `${(100 * pixels) / image.naturalHeight}%`;
    Object.assign(box.style, { left: across(x), top: down(y), width: across(width), height: down(height) });
  };
  return element("div", "picture", image, box);
}

function terminal(index) {
  if (index == null) return leftOut();
  const colour = (number) => `#${number.toString(16).padStart(6, "0")}`;
  const rows = run.screens[index].map((row) => run.rows[row]);
  const used = rows.slice(0, rows.findLastIndex((row) => row.length) + 1);
  const made = element("pre", "terminal");
  for (const row of used) {
    for (const [style, text] of row) {
      const [ink, paper, isBold, isUnderlined] = run.styles[style];
      Object.assign(made.appendChild(element("span", "", text)).style, {
        color: colour(ink),
        background: paper ? colour(paper) : "",
        fontWeight: isBold ? "bold" : "",
        textDecoration: isUnderlined ? "underline" : "",
      });
    }
    made.append("\n");
  }
  return made;
}

function view({ role, machine, content, mark }, isOpen) {
  const verdict = mark ? ` · ${mark[1] ? "match" : "near miss"} at ${mark[0][0]},${mark[0][1]}` : "";
  const body = role === "screen" ? picture(content, `The screen of ${machine}`, mark) : terminal(content);
  return section(ROLES[role], machine + verdict, body, isOpen);
}

function problem(step, [kind, message, hint, details]) {
  const facts = [...details, ...(hint == null ? [] : [["hint", hint]])];
  const list = facts.flatMap(([name, text]) => [element("dt", "", name), element("dd", "", block(texts[text]))]);
  const state = step.state === "passed" ? "handled" : step.state;
  const made = element("div", `problem ${state}`, element("p", "", texts[message]), list.length ? element("dl", "", list) : null);
  return Object.assign(made, { title: kind });
}

function showDetail(step) {
  const items = (kind) => (step.items ?? []).filter((item) => item[0] === kind).map((item) => item.slice(1));
  const place = step.at && `${run.sources[step.at[0]][0]}:${step.at[1]}:${step.at[2]}`;
  const facts = [
    `Step ${step.number} of ${run.count}`,
    step.state === "handled" ? "gave an error" : step.state,
    place,
    `at ${time(startOf(step))}`,
    step.took && `took ${time(step.took)}`,
  ];
  const views = step.views.map((index) => run.views[index]);
  const viewsAs = (role) => views.filter((it) => it.role === role);
  const commands = items("command");
  const printed = commands.flatMap(([, ...streams]) => streams);
  const attached = items("diagnostic").flatMap((it) => it[4]).filter(([, text]) => !printed.includes(text));
  // A terminal says again what these attachments say, and in colour.
  const isRepeat = (label) => viewsAs(label === "screen" ? "terminal" : label).length > 0;
  const attachments = (repeats) =>
    attached
      .filter(([label]) => isRepeat(texts[label]) === repeats)
      .map(([label, text]) => section(texts[label], "from the failure", block(texts[text]), !repeats));
  const events = [
    ...items("action").map(([machine, name, detail, ok, took]) =>
      `${ok ? "✓" : "✗"} ${texts[machine]}: ${name} ${texts[detail]}`.trimEnd() + `  (${time(took)})`),
    ...commands.map(([ending]) => `  the command ${texts[ending]}`),
    ...items("notice").map(([text]) => `! ${texts[text]}`),
  ];
  const isConsoleAlone = views.length === viewsAs("console").length && !commands.length;
  const parts = [
    element("h2", step.state, sign(step), element("span", "text", texts[step.text])),
    element("p", "faint", facts.filter(Boolean).join(" · ")),
    items("diagnostic").map((it) => problem(step, it)),
    commands.flatMap(([ending, ...streams]) =>
      streams.map((text, at) => texts[text] && section(["stdout", "stderr"][at], texts[ending], block(texts[text])))),
    items("exchange").flatMap(([summary, ...bodies]) =>
      bodies.map((text, at) => texts[text] && section(["Request", "Reply"][at], texts[summary], block(texts[text])))),
    items("capture").map(([index]) => section("Capture", "", picture(index, "The captured terminal"))),
    [...viewsAs("screen"), ...viewsAs("terminal")].map((it) => view(it, true)),
    attachments(false),
    events.length && section("Events", "", block(events.join("\n"))),
    viewsAs("console").map((it) => view(it, isConsoleAlone || /console/i.test(texts[step.text]))),
    attachments(true),
    items("session").map(([text]) => section("Session", "", block(texts[text]), false)),
  ];
  byId("detail").replaceChildren(...parts.flat().filter(Boolean));
}

// Moving about.

function choose(index) {
  chosen = Math.max(0, Math.min(steps.length - 1, index));
  drawTimeline();
  const step = steps[chosen];
  if (!step) return byId("detail").replaceChildren(element("p", "faint", "The run had no steps."));
  stepRows.reveal(entries.length, entryOfStep[chosen]);
  byId("steps").setAttribute("aria-activedescendant", `step-${step.number}`);
  showSource(step);
  showDetail(step);
}

function nextFailure() {
  const failures = [...steps.keys()].filter((index) => steps[index].state === "failed");
  choose(failures.find((index) => index > chosen) ?? failures[0] ?? chosen);
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  drawTimeline();
}

const by = (count) => () => choose(chosen + count);
const KEYS = { j: by(1), k: by(-1), f: nextFailure, t: switchTheme };
// In the other panes these keys scroll.
const LIST_KEYS = {
  ArrowDown: by(1), ArrowUp: by(-1), PageDown: by(20), PageUp: by(-20), Home: by(-Infinity), End: by(Infinity),
};

addEventListener("keydown", (event) => {
  const isInPane = event.target.closest?.("#source, #detail");
  const act = KEYS[event.key] ?? (isInPane ? null : LIST_KEYS[event.key]);
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
});
addEventListener("resize", () => choose(chosen));
matchMedia("(prefers-color-scheme: dark)").onchange = drawTimeline;

function open() {
  const hasPassed = ["Passed", "Skipped"].includes(run.outcome);
  const outcome = OUTCOMES[run.outcome] ?? run.outcome ?? "Unfinished";
  document.title = `${outcome}: ${run.title}`;
  byId("title").textContent = run.title;
  Object.assign(byId("outcome"), { textContent: outcome, className: hasPassed ? run.outcome.toLowerCase() : "failed" });
  byId("totals").textContent = `${counted(run.count, "step")} in ${time(total)}`;
  const indexOf = (number) => steps.findIndex((step) => step.number === number);
  const wanted = [indexOf(Number(location.hash.slice(1))), indexOf(run.failure)].find((index) => index >= 0);
  choose(wanted ?? (hasPassed ? 0 : steps.length - 1));
}

addEventListener("hashchange", open);
open();
byId("steps").focus();
