// Shortens a name so that it still differs from the others. Among top.alu.left_operand[3] and top.alu.right_operand[3],
// only "left" and the index tell anything, so the first becomes …left…[3].

const wordsOf = (name) => name.match(/[^\p{L}\p{N}]*(\p{Lu}*\p{Ll}+|\p{L}+|\p{N}+\]?)|[^]+/gu) ?? [];
const wordTree = new Map(); // from a first word to the tree of the words that follow it in some name

function learnNames(names) {
  for (const name of names) {
    wordsOf(name).reduce((tree, word) => tree.get(word) ?? tree.set(word, new Map()).get(word), wordTree);
  }
}

// How many letters of a word tell it from the others that can stand in its place. A number is kept whole.
function telling(word, others) {
  const shared = (other) => (other === word ? 0 : range(0, word.length).find((k) => other[k] !== word[k]) ?? 0);
  return /\p{N}/u.test(word) ? word.length : largest([...others.keys()].map(shared), 1) + 1;
}

// It drops the words that have no alternative, then cuts the others short, and failing that drops the middle.
function abbreviate(name, most) {
  if (name.length <= most) return name;
  if (name[0] === "~" && most > 2) return `~${abbreviate(name.slice(1), most - 1)}`;
  const words = wordsOf(name);
  const choices = [wordTree];
  for (const word of words) choices.push(choices.at(-1)?.get(word));
  const joined = () => words.join("").replace(/(…+[._/]?)+/g, "…");
  const excess = () => joined().length - most;
  const known = range(0, words.length - 1).filter((k) => choices[k + 1]);
  for (const k of known) if (excess() > 0 && choices[k].size === 1) words[k] = "…";
  for (const k of known.filter((k) => choices[k].size > 1)) {
    const kept = excess() > 0 ? Math.max(telling(words[k], choices[k]), words[k].length - excess() - 1) : Infinity;
    if (kept < words[k].length - 1) words[k] = `${words[k].slice(0, kept)}…`;
  }
  const text = joined();
  if (text.length <= most) return text;
  const head = Math.floor(Math.max(most - 1, 0) / 2);
  return `${text.slice(0, head)}…${text.slice(text.length - Math.max(most - 1 - head, 0))}`.replace(/…+/g, "…");
}
