// rapid-draughts as an opponent: node peer_checkers.mjs PEERS_FOLDER SECONDS.
// Its search takes a depth and no time, so the depth follows a bank of CPU time.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [peers, seconds] = [process.argv[2], Number(process.argv[3])];
const { EnglishDraughts, EnglishDraughtsComputerFactory } = await import(
  pathToFileURL(`${peers}/rapid/node_modules/rapid-draughts/dist/english.js`)
);
const { adapter } = EnglishDraughts.setup();
const bit = (square) =>
  adapter.toEngineMove({ origin: square - 1, destination: square - 1, captures: [] }).origin;
let [depth, bank, left] = [8, 0, 0];

for await (const line of createInterface({ input: process.stdin })) {
  const { pieces, turn } = JSON.parse(line);
  if (Object.keys(pieces).length > left) depth = 8; // An ending's depth would take minutes in a new game.
  left = Object.keys(pieces).length;
  const set = (kinds) =>
    Object.keys(pieces).reduce((sum, s) => sum + (kinds.includes(pieces[s]) ? bit(s) : 0), 0);
  const game = EnglishDraughts.setup({
    player: turn === "black" ? "dark" : "light",
    board: { dark: set("bB"), light: set("wW"), king: set("BW") },
    stats: { sinceCapture: 0, sinceNonKingAdvance: 0 },
  });
  const began = process.cpuUsage();
  const move = await EnglishDraughtsComputerFactory.alphaBeta({ maxDepth: depth })(game);
  const used = process.cpuUsage(began);
  const cpu = (used.user + used.system) / 1e6;
  bank += seconds - cpu;
  const allowed = seconds + Math.max(-0.6 * seconds, Math.min(bank / 4, 2 * seconds));
  depth += cpu < 0.6 * allowed && depth < 16 ? 1 : cpu > 1.5 * allowed && depth > 4 ? -1 : 0;
  const ends = [move.origin + 1, move.destination + 1];
  console.log(JSON.stringify({ ends, captured: move.captures.map((s) => s + 1), cpu }));
}
