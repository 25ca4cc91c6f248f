// jStat's distributions, under the catalogue's names.

function load() {
  try {
    return require("jstat");
  } catch (error) {
    if (error.code !== "MODULE_NOT_FOUND") throw error;
    const remedy = "run npm install jstat in this folder, or put its node_modules on NODE_PATH";
    const reply = { id: 0, error: `the npm package jstat is missing; ${remedy}`, kind: "invalid" };
    require("fs").writeSync(1, JSON.stringify(reply) + "\n");
    process.exit(1);
  }
}

const jStat = load();
const libraryVersion = `jStat ${require("jstat/package.json").version}`;

// jStat has no seeds, and calls Math.random directly in places. AES in counter mode stands in.
function reseed(seed) {
  const key = Buffer.alloc(16);
  key.writeUInt32LE(seed);
  const stream = require("crypto").createCipheriv("aes-128-ctr", key, Buffer.alloc(16));
  let bytes = Buffer.alloc(0);
  let at = 0;
  Math.random = () => {
    if (at === bytes.length) [bytes, at] = [stream.update(Buffer.alloc(8192)), 0];
    at += 8;
    return (bytes.readUInt32LE(at - 8) * 2 ** 21 + (bytes.readUInt32LE(at - 4) >>> 11)) / 2 ** 53;
  };
  jStat.setRandom(Math.random);
}

// `loc` and `scale` serve Student's t, which jStat has in its standard form only.
// Where jStat returns undefined, as for a mean that diverges, the case is declined.
function family(subject, library, argumentsOf, shifted = false) {
  const operations = (given) => {
    const own = argumentsOf(given);
    const { loc, scale } = shifted ? given : { loc: 0, scale: 1 };
    const z = (given.x - loc) / scale;
    const scaled = (value, by, shift = 0) => (value === undefined ? value : shift + by * value);
    const asX = (value) => scaled(value, scale, loc);
    return {
      pdf: () => library.pdf(z, ...own) / scale,
      logpdf: () => library.logpdf(z, ...own) - Math.log(scale),
      cdf: () => library.cdf(z, ...own),
      sf: () => library.sf(z, ...own),
      inv: () => asX(library.inv(given.q, ...own)),
      mean: () => asX(library.mean(...own)),
      median: () => asX(library.median(...own)),
      mode: () => asX(library.mode(...own)),
      variance: () => scaled(library.variance(...own), scale * scale),
      sample() {
        reseed(given.seed);
        return Array.from({ length: given.size }, () => asX(library.sample(...own)));
      },
    };
  };
  return Object.keys(operations({}))
    .filter((method) => method in library)
    .map((method) => [
      `${subject}.${method === "inv" ? "quantile" : method}`,
      (given) => operations(given)[method](),
    ]);
}

const quantities = Object.fromEntries([
  ...family("beta", jStat.beta, ({ a, b }) => [a, b]),
  ...family("gamma", jStat.gamma, ({ shape, scale }) => [shape, scale]),
  ...family("exponential", jStat.exponential, ({ scale }) => [1 / scale]),
  ...family("inverse_gamma", jStat.invgamma, ({ shape, scale }) => [shape, scale]),
  ...family("normal", jStat.normal, ({ mean, sd }) => [mean, sd]),
  ...family("student_t", jStat.studentt, ({ df }) => [df], true),
  ...family("binomial", jStat.binomial, ({ n, p }) => [n, p]),
  ...family("poisson", jStat.poisson, ({ rate }) => [rate]),
  ...family("negative_binomial", jStat.negbin, ({ r, p }) => [r, p]),
]);
