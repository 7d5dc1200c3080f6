// The query form, made from the API's tables, and its answer, progress and curl line.
/* global byId, element, grouped, duration, pathOf, curlLine, request */
/* exported refreshForm */
"use strict";

const SOURCES = {
  cache: "the bitmap in host memory",
  resident: "the resident sieve",
  test: "primality tests",
  sieve: "a fresh sieve",
  formula: "Gourdon's formula",
};
const QUIET_MILLISECONDS = 200; // quicker answers show no progress bar
const MAX_SHOWN = 5000;
const MAX_LARGE_CHARACTERS = 100; // a longer answer is set in small type
const SELF_EVIDENT = ["limit", "count", "seed", "method", "verify"]; // the answer and its facts show these

const { queries: QUERIES, options: OPTIONS } = JSON.parse(byId("tables").textContent);
const askForm = byId("ask");
const field = (name) => askForm.elements.namedItem(name);
let asking = null; // the AbortController of the query in flight

function shown(items, describe, separator) {
  const rest = items.length - MAX_SHOWN;
  const cut = rest > 0 ? [`… and ${grouped(rest)} more, which the curl line gives`] : [];
  return [...items.slice(0, MAX_SHOWN).map(describe), ...cut].join(separator) || "none";
}

// The text of an answer's value, for each shape.
const SHAPES = {
  truth: (value) => (value ? "yes" : "no"),
  number: (value) => value,
  factors: (factors) => factors.join(" × ") || "no prime factors",
  gaps: (gaps) => shown(gaps, (item) => `${item.gap} after ${item.prime}`, "\n"),
  list: (items) => shown(items, (item) => (Array.isArray(item) ? `(${item.join(",")})` : item), " "),
};

function answerOf({ shape, field: key }, reply) {
  if (key === "is_prime") {
    return !reply.is_prime ? "not prime" : reply.proven === false ? "probably prime" : "prime";
  }
  return SHAPES[shape](reply[key]);
}

const span = (reply) => `from ${grouped(reply.lo)} to ${grouped(reply.hi)}`;

// What the options narrow the primes to, such as "twins" or "primes ≡ 1 mod 4".
function subject(options, noun) {
  const name = options.tuplet ? OPTIONS.tuplet.choices[options.tuplet] : noun;
  return options.mod ? `${name} ≡ ${options.rem} mod ${options.mod}` : name;
}

function countedFrom(options) {
  const way = ["after", "before"].find((name) => options[name]);
  return way ? ` ${way} ${options[way]}` : "";
}

// Better words than the plain caption, which any other query gets.
const CAPTIONS = {
  isprime: (reply) => `${grouped(reply.n)} is`,
  nth: (reply, options) => `Prime number ${grouped(reply.n)}${countedFrom(options)} is`,
  pi: (reply) => `The number of primes up to ${grouped(reply.n)} is`,
  next: (reply, options) => `After ${grouped(reply.n)}, the next ${subject(options, "prime")} is`,
  prev: (reply, options) => `Before ${grouped(reply.n)}, the last ${subject(options, "prime")} is`,
  factor: (reply) => `${grouped(reply.n)} factors as`,
  count: (reply, options) => `The number of ${subject(options, "primes")} ${span(reply)} is`,
  primes: (reply, options) =>
    `${reply.next ? "The first " : ""}${grouped(reply.count)} ${subject(options, "primes")} ${span(reply)}`,
  sum: (reply, options) => `The ${subject(options, "primes")} ${span(reply)} add up to`,
  gaps: (reply) => `Record gaps ${span(reply)}`,
  random: (reply) => `Drawn ${span(reply)} with seed ${reply.seed}`,
};

// Options that make no difference to the caption go before it, so that it never misleads.
function captionOf(query, reply, options) {
  const plain = () => `${query.name} ${query.takes_range ? span(reply) : `of ${grouped(reply.n)}`}`;
  const caption = (CAPTIONS[query.name] || plain)(reply, options);
  const isWorded = (name) => caption !== (CAPTIONS[query.name] || plain)(reply, { ...options, [name]: "" });
  const unsaid = Object.keys(options).filter((name) => !SELF_EVIDENT.includes(name) && !isWorded(name));
  const settings = unsaid.map((name) => `${name}=${options[name]}`).join(", ");
  return settings ? `With ${settings}: ${caption}` : caption;
}

function presentBatch(query, reply) {
  const mark = (row) => (row.proven === false && query.shape !== "truth" ? " (probable)" : "");
  const line = (row) =>
    row.error
      ? `line ${row.line}, “${row.input}”: ${row.error.detail}`
      : `${row.n}: ${answerOf(query, row)}${mark(row)}`;
  const bad = reply.results.filter((row) => row.error).length;
  return {
    caption: `${grouped(reply.results.length - bad)} answered${bad ? `, ${grouped(bad)} refused` : ""}`,
    answer: shown(reply.results, line, "\n"),
    isList: true,
  };
}

function readForm() {
  const { query: kind, n, batch, many, lo, hi, ...rest } = Object.fromEntries(new FormData(askForm));
  const options = Object.fromEntries(Object.entries(rest).filter(([, value]) => value.trim()));
  const values = [n, lo, hi].filter((value) => value !== undefined);
  return { kind, options, path: pathOf(kind, values, options), body: many ? batch : undefined };
}

// Shows the fields that the chosen query takes. The others are disabled, and so are not sent.
function refreshForm() {
  const query = QUERIES[field("query").value];
  const inputs = query.takes_range ? ["lo", "hi"] : [field("many").checked ? "batch" : "n", "many"];
  const names = [...inputs, ...query.options];
  for (const control of askForm.querySelectorAll(".fields [name]")) {
    control.disabled = control.closest("label").hidden = !names.includes(control.name);
  }
  byId("about").textContent = query.about;
  if (byId("answer").hidden && !asking) {
    showCurl(readForm());
  }
}

function showCurl({ path, body }) {
  byId("curl").textContent = curlLine(path, body);
  byId("copy").textContent = "Copy";
}

function show({ caption, answer = "", facts = "", isList = false, failed = false }) {
  byId("caption").textContent = caption;
  byId("facts").textContent = facts;
  const className = failed ? "failed" : isList ? "list" : answer.length > MAX_LARGE_CHARACTERS ? "long" : "";
  Object.assign(byId("answer"), { textContent: answer, hidden: !answer, className, scrollTop: 0 });
  byId("more").hidden = true;
}

function present({ kind, options, body }, { reply, source }, milliseconds) {
  const query = QUERIES[kind];
  const facts = [duration(milliseconds)];
  if (source) {
    facts.push(`source: ${source} (${SOURCES[source]})`);
  }
  if (reply.verified) {
    facts.push("verified by a second method");
  }
  if ((reply.results || [reply]).some((row) => row.proven === false)) {
    facts.push("probable, not proved (Baillie-PSW)");
  }
  const isList = query.shape === "list" || query.shape === "gaps";
  const words = body === undefined
    ? { caption: captionOf(query, reply, options), answer: answerOf(query, reply), isList }
    : presentBatch(query, reply);
  show({ ...words, facts: facts.join(" · ") });
  byId("more").hidden = !reply.next;
  byId("more").onclick = () => askFor(kind, [reply.next, reply.hi], options);
}

async function ask() {
  if (asking) {
    asking.abort();
  }
  const controller = new AbortController();
  asking = controller;
  const question = readForm();
  const started = performance.now();
  const elapsed = () => performance.now() - started;
  showCurl(question);
  show({ caption: "Working…" });

  const bar = byId("progress");
  bar.removeAttribute("value");
  const ticker = setInterval(() => {
    const left = bar.value > 0.02 ? `, about ${duration(elapsed() * (1 / bar.value - 1))} left` : "";
    byId("elapsed").textContent = duration(elapsed()) + left;
    byId("working").hidden = false;
  }, QUIET_MILLISECONDS);
  // Lists and batches are streamed as they are, without events.
  const streamed = question.body !== undefined || QUERIES[question.kind].shape === "list";
  const onProgress = streamed ? undefined : (done) => Object.assign(bar, { value: done });

  const outcome = await request(question.path, { body: question.body, signal: controller.signal, onProgress })
    .catch((error) => ({ error }));
  clearInterval(ticker);
  if (asking !== controller) {
    return;
  }
  asking = null;
  byId("working").hidden = true;
  if (controller.signal.aborted) {
    show({ caption: `Cancelled after ${duration(elapsed())}.` });
  } else if (outcome.error) {
    show({ caption: outcome.error.code || "No answer", answer: outcome.error.message, failed: true });
  } else {
    present(question, outcome, elapsed());
  }
}

function askFor(kind, [first, hi], options) {
  askForm.reset();
  const values = hi === undefined ? { n: first } : { lo: first, hi };
  for (const [name, value] of Object.entries({ query: kind, ...values, ...options })) {
    Object.assign(field(name), field(name).type === "checkbox" ? { checked: true } : { value });
  }
  refreshForm();
  ask();
}

function cancel() {
  if (asking) {
    asking.abort();
    askForm.querySelector("button").focus();
  }
}

// The clipboard needs HTTPS or localhost; elsewhere the line is left selected.
async function copyCurl() {
  getSelection().selectAllChildren(byId("curl"));
  const copied = await Promise.resolve()
    .then(() => navigator.clipboard.writeText(byId("curl").textContent))
    .then(() => true, () => document.execCommand("copy"));
  byId("copy").textContent = copied ? "Copied" : "Selected";
}

function optionField({ name, type, help, label, preset = "", unset = "", choices }) {
  const text = label || name[0].toUpperCase() + name.slice(1);
  if (type === "switch") {
    const box = element("input", { name, type: "checkbox", value: "1" });
    return element("label", { title: help, className: "tick" }, box, ` ${text}`);
  }
  const entry = ([value, words]) => new Option(words, value, value === preset, value === preset);
  const control = choices
    ? element("select", { name }, ...[["", unset], ...Object.entries(choices)].map(entry))
    : element("input", { name, defaultValue: preset });
  return element("label", { title: help }, `${text} `, control);
}

Object.values(QUERIES).forEach(({ name, showcase }, index) => {
  const radio = element("input", { type: "radio", name: "query", value: name, defaultChecked: index === 0 });
  byId("kinds").append(element("label", {}, radio, element("span", {}, name)));
  if (showcase.title) {
    const [path, search] = showcase.arguments.split("?");
    const onclick = () => askFor(name, path.split("/"), Object.fromEntries(new URLSearchParams(search)));
    byId("examples").append(element("button", { onclick }, showcase.title));
  }
});
// The page reads JSON alone and is always wide, so it offers neither choice.
const offered = Object.values(OPTIONS).filter(({ name }) => !["format", "wide"].includes(name));
byId("many").before(...offered.map(optionField));
askForm.oninput = refreshForm;
askForm.onchange = refreshForm;
askForm.onsubmit = (event) => {
  event.preventDefault();
  ask();
};
byId("cancel").onclick = cancel;
byId("copy").onclick = copyCurl;
addEventListener("keydown", (event) => event.key === "Escape" && cancel());
refreshForm();
