// Rewrites prices.txt and prices.LICENSE from the npm package @pydantic/genai-prices:
//
//   npm view @pydantic/genai-prices time         # the newest version, and its date
//   npm pack @pydantic/genai-prices && tar xzf pydantic-genai-prices-*.tgz
//   node generate.cjs package YYYY-MM-DD
const fs = require("node:fs");
const path = require("node:path");

const [dir, date] = process.argv.slice(2);
if (!/^\d{4}-\d\d-\d\d$/.test(date)) throw new Error("usage: node generate.cjs PACKAGE_DIR YYYY-MM-DD");
const source = require(path.resolve(dir, "dist/index.cjs"));
const { name, version } = require(path.resolve(dir, "package.json"));

// Open weights cost what their host asks, and the other kinds are not billed by text tokens alone.
const families = { anthropic: /^claude-/, openai: /^(gpt-|chatgpt-|codex-|o\d)/, google: /^gemini-/ };
const excluded = /oss|ft[-:]|:|audio|realtime|transcribe|tts|image|live|omni|embedding|search/;
const kinds = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok"];
const today = new Date().toISOString();

// The source matches names by prefix, which would price models that it has never seen.
// Only the stems are kept, with the snapshots of a stem if the source prices them all alike.
function namesOf(providerId, model) {
  const stems = (m) => (m.or ?? m.and)?.flatMap(stems) ?? m.equals ?? m.starts_with ?? m.ends_with ?? m.contains ?? [];
  const isThis = (id) => source.calcPrice({}, id, { providerId })?.model.id === model.id;
  const unfinished = /[-@]$|flash-0$|-20\d\d$(?<!-\d\d-20\d\d)/;
  const dated = /latest$|\d{4}$|-\d\d-\d\d$/;
  return [...new Set([model.id, stems(model.match)].flat())]
    .filter((id) => families[providerId].test(id) && !excluded.test(id) && !unfinished.test(id) && isThis(id))
    .flatMap((id) => {
      const hasSnapshots = !dated.test(id) && ["20250101", "2025-01-01"].some((day) => isThis(`${id}-${day}`));
      return hasSnapshots ? [id, `${id}-DATE`] : [id];
    });
}

function rowsOf(model) {
  const inForce = ({ constraint }) => !constraint || constraint.start_date <= today;
  const prices = Array.isArray(model.prices) ? model.prices.findLast(inForce).prices : model.prices;
  const rates = kinds.map((kind) => prices[kind] ?? prices.input_mtok);
  const starts = new Set([0, ...rates.flatMap((rate) => rate.tiers?.map((tier) => tier.start) ?? [])]);
  const at = (start) => rates.map((rate) => rate.tiers?.findLast((tier) => tier.start <= start)?.price ?? rate.base ?? rate);
  return [...starts].sort((a, b) => a - b).map((start) => [start, ...at(start)].join(" "));
}

const lines = [
  `# ${date}`,
  `# Written by generate.cjs from ${name} ${version}, which is by Pydantic Services Inc.`,
  "# and under the MIT licence in prices.LICENSE.",
  "#",
  "# Each line has a model's names, then its tiers. A tier is the number of tokens sent above which it",
  "# applies, then US dollars for a million tokens of input, output, cache reads and cache writes.",
];
for (const providerId of Object.keys(families)) {
  for (const model of source.findProvider({ providerId }).models) {
    const names = excluded.test(model.id) ? [] : namesOf(providerId, model);
    if (names.length > 0) lines.push([names.join(" "), ...rowsOf(model)].join(" | "));
  }
}
fs.writeFileSync(path.join(__dirname, "prices.txt"), lines.join("\n") + "\n");
fs.copyFileSync(path.join(dir, "LICENSE"), path.join(__dirname, "prices.LICENSE"));
