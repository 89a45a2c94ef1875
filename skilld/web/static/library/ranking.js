// Searches skills by name, folder and description, and puts the best match first.

const hasWord = (text, word) => text.split(/[^\p{L}\p{N}]+/u).includes(word);

// A lower rank is better. A skill that lacks the word has the rank -1.
function rankOf(word, { name, folder = "", place = "", description = "", origin }) {
  const [ownName, ownFolder, about] = [name, folder, description].map((text) => text.toLowerCase());
  const tests = [
    () => ownName === word,
    () => ownFolder === word,
    () => ownName.startsWith(word),
    () => hasWord(ownName, word),
    () => ownName.includes(word) || ownFolder.includes(word),
    () => hasWord(about, word),
    () => about.includes(word),
    () => `${place} ${origin ?? ""}`.toLowerCase().includes(word),
  ];
  return tests.findIndex((test) => test());
}

const { compare } = new Intl.Collator("en", { numeric: true });

// Returns the skills that have every typed word. With no word, that is all of them, by name.
export function ranked(skills, typed = "") {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  return skills
    .map((skill) => ({ skill, ranks: words.map((word) => rankOf(word, skill)) }))
    .filter(({ ranks }) => !ranks.includes(-1))
    .map(({ skill, ranks }) => ({ skill, rank: ranks.reduce((sum, each) => sum + each, 0) }))
    .sort((one, other) => one.rank - other.rank || compare(one.skill.name, other.skill.name))
    .map(({ skill }) => skill);
}
