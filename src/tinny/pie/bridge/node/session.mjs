// `ctx.sessionManager`: Pi's own reader over a copy of pie's session, which fetches only what is new.
import { dirname } from "node:path";
import { get } from "./channel.mjs";

const READERS = /^(get|build)/;

export function sessionMirror(pi) {
	let id, entries, copy;

	function read(name, args) {
		const { header, fresh, from, leaf, path, cwd } = get("session", { known: id ?? null, count: entries?.length ?? 0 });
		if (!from || fresh.length) {
			[id, entries] = [header.id, from ? entries.concat(fresh) : fresh];
			copy = pi.SessionManager.inMemory(cwd, undefined, [header, ...entries]);
		}
		if (leaf) copy.branch(leaf);
		else copy.resetLeaf();
		if (name === "getSessionFile") return path ?? undefined;
		if (name === "getSessionDir") return path ? dirname(path) : "";
		return name === "isPersisted" ? Boolean(path) : copy[name](...args);
	}

	const names = Object.getOwnPropertyNames(pi.SessionManager.prototype).filter((name) => READERS.test(name));
	return Object.fromEntries([...names, "isPersisted"].map((name) => [name, (...args) => read(name, args)]));
}
