// The table of queries: what each takes, and how its answer reads. A new query is a row here.
/* global grouped */
/* exported QUERIES, pathOf, presentBatch */
"use strict";

const MAX_SHOWN = 5000;

const span = (reply) => `from ${grouped(reply.lo)} to ${grouped(reply.hi)}`;
const product = (reply) => reply.factors.join(" × ") || "no prime factors";
const primality = (reply) => (reply.is_prime ? "prime" : "not prime");
const primeOf = (reply) => reply.prime;
const countOf = (reply) => reply.count;

function shown(items, describe, separator) {
  const rest = items.length - MAX_SHOWN;
  const cut = rest > 0 ? [`… and ${grouped(rest)} more, which the curl line gives`] : [];
  return [...items.slice(0, MAX_SHOWN).map(describe), ...cut].join(separator) || "none";
}

function primeList(reply) {
  return shown(reply.primes, (item) => (Array.isArray(item) ? `(${item.join(",")})` : item), " ");
}

// What the options narrow the primes to, such as "twins" or "primes ≡ 1 mod 4".
function subject(options, noun) {
  const tuplets = ["twins", "triplets", "quadruplets", "quintuplets", "sextuplets"];
  const name = options.tuplet ? tuplets[options.tuplet - 2] : noun;
  return options.mod ? `${name} ≡ ${options.rem} mod ${options.mod}` : name;
}

function countedFrom(options) {
  const way = ["after", "before"].find((name) => options[name]);
  return way ? ` ${way} ${options[way]}` : "";
}

const QUERIES = {
  isprime: {
    about: "Whether n is prime, proved for all of 64 bits.",
    fields: "n many",
    caption: (reply) => `${grouped(reply.n)} is`,
    answer: primality,
  },
  nth: {
    about: "The nth prime, counting from 2 or from a number that you choose.",
    fields: "n after before method verify many",
    caption: (reply, options) => `Prime number ${grouped(reply.n)}${countedFrom(options)} is`,
    answer: primeOf,
  },
  pi: {
    about: "How many primes there are up to n.",
    fields: "n method verify many",
    caption: (reply) => `The number of primes up to ${grouped(reply.n)} is`,
    answer: countOf,
  },
  next: {
    about: "The least prime above n.",
    fields: "n mod rem many",
    caption: (reply, options) => `After ${grouped(reply.n)}, the next ${subject(options, "prime")} is`,
    answer: primeOf,
  },
  prev: {
    about: "The greatest prime below n.",
    fields: "n mod rem many",
    caption: (reply, options) => `Before ${grouped(reply.n)}, the last ${subject(options, "prime")} is`,
    answer: primeOf,
  },
  factor: {
    about: "The prime factors of n.",
    fields: "n many",
    caption: (reply) => `${grouped(reply.n)} factors as`,
    answer: product,
  },
  count: {
    about: "How many primes lie in a range, both ends included.",
    fields: "lo hi mod rem tuplet method verify",
    caption: (reply, options) => `The number of ${subject(options, "primes")} ${span(reply)} is`,
    answer: countOf,
  },
  primes: {
    about: "The primes of a range, in order.",
    fields: "lo hi mod rem tuplet limit",
    caption: (reply, options) =>
      `${reply.next ? "The first " : ""}${grouped(reply.count)} ${subject(options, "primes")} ${span(reply)}`,
    answer: primeList,
    isList: true,
  },
  sum: {
    about: "The sum of a range's primes, exact in 128 bits.",
    fields: "lo hi mod rem",
    caption: (reply, options) => `The ${subject(options, "primes")} ${span(reply)} add up to`,
    answer: (reply) => reply.sum,
  },
  gaps: {
    about: "Each gap between primes that is longer than all before it in the range.",
    fields: "lo hi",
    caption: (reply) => `Record gaps ${span(reply)}`,
    answer: (reply) => shown(reply.gaps, (item) => `${item.gap} after ${item.prime}`, "\n"),
    isList: true,
  },
  random: {
    about: "Uniform draws from a range's primes. Not for keys.",
    fields: "lo hi count seed",
    caption: (reply) => `Drawn ${span(reply)} with seed ${reply.seed}`,
    answer: primeList,
    isList: true,
  },
};

// The daemon does all the parsing. Operators stay as typed, so that the curl line reads well.
function pathOf(route, values, options) {
  const encode = (text) => encodeURIComponent(text.trim()).replace(/%(2B|2C|5E)/g, decodeURIComponent);
  const pairs = Object.entries(options).map(([name, value]) => `${name}=${encode(value)}`);
  return [route, ...values.map(encode)].join("/") + (pairs.length ? `?${pairs.join("&")}` : "");
}

function presentBatch(query, reply) {
  const line = (row) =>
    row.error ? `line ${row.line}, “${row.input}”: ${row.error.detail}` : `${row.n}: ${query.answer(row)}`;
  const bad = reply.results.filter((row) => row.error).length;
  return {
    caption: `${grouped(reply.results.length - bad)} answered${bad ? `, ${grouped(bad)} refused` : ""}`,
    answer: shown(reply.results, line, "\n"),
    isList: true,
  };
}
