// Characters that hide or reorder text are spelt out, so that what is read is what is there.

const CONTROLS = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;
/** Also those that prose and emoji need, and that a command or a diff could hide behind. */
export const UNSEEN = /([^\P{Cc}\n\t]|[^\P{Z} ]|[\u2800\p{Cf}\p{Default_Ignorable_Code_Point}])/u;

/** @param {string} character */
export const spell = (character) =>
  `‹U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}›`;

/** @param {string} text */
export const spellControls = (text) => text.replace(CONTROLS, spell);
