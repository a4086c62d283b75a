// The command lines of clefc. No shell reads them.

const path = require("node:path");

/** @typedef {{ path: string, board: string, opt: string }} Settings */

/**
 * @param {string} command
 * @param {string} project
 * @param {Settings} settings
 */
function words(command, project, { board, opt }) {
  // With `./` it is no option. After `--`, `run` would take it for an argument of the program.
  const place = path.isAbsolute(project) ? project : `./${project}`;
  return [command, place, `--opt=${opt}`, ...(board ? [`--board=${board}`] : [])];
}

module.exports = { words };
