// Calls to and from pie. channel.py describes the lines.
import { readSync, writeSync } from "node:fs";
import { Socket } from "node:net";

const [blocking, plain] = process.argv.slice(3).map(Number);
const waiting = new Map();
const serving = new Map();
const piece = Buffer.alloc(1 << 16);
let lastId = 0;

export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

function send(message) {
	const line = Buffer.from(`${JSON.stringify(message)}\n`);
	try {
		for (let sent = 0; sent < line.length; ) sent += writeSync(blocking, line, sent);
	} catch {
		leave();
	}
}

function outcome(answer) {
	if ("error" in answer) throw new Error(answer.error);
	return answer.value ?? undefined;
}

/** Blocks until pie answers: much of Pi's API is synchronous. */
export function get(call, ...args) {
	send({ id: 0, call, args });
	const pieces = [];
	do {
		const size = readSync(blocking, piece);
		if (!size) leave();
		pieces.push(Buffer.from(piece.subarray(0, size)));
	} while (pieces.at(-1).at(-1) !== 10);
	return outcome(JSON.parse(Buffer.concat(pieces).toString()));
}

/** Gives undefined once `signal` aborts. */
export async function ask(call, args = [], signal = undefined) {
	if (signal?.aborted) return undefined;
	const id = ++lastId;
	const { promise, resolve } = Promise.withResolvers();
	const cancel = () => {
		send({ cancel: id });
		resolve({});
	};
	send({ id, call, args });
	waiting.set(id, resolve);
	signal?.addEventListener("abort", cancel);
	const answer = await promise;
	signal?.removeEventListener("abort", cancel);
	waiting.delete(id);
	return outcome(answer);
}

/** Each of `calls` gets `{ signal, progress }` and then pie's arguments. */
export function serve(calls) {
	async function answer({ id, call, args }) {
		const controller = new AbortController();
		const progress = (value) => send({ about: id, value });
		serving.set(id, controller);
		try {
			send({ re: id, value: await calls[call]({ signal: controller.signal, progress }, ...args) });
		} catch (error) {
			send({ re: id, error: messageOf(error) });
		}
		serving.delete(id);
	}
	let begun = "";
	const socket = new Socket({ fd: plain }).setEncoding("utf8").on("close", leave).on("error", leave);
	socket.on("data", (text) => {
		const lines = text.split("\n");
		lines[0] = begun + lines[0];
		begun = lines.pop();
		for (const message of lines.map((line) => JSON.parse(line))) {
			if ("call" in message) answer(message);
			else if ("cancel" in message) serving.get(message.cancel)?.abort();
			else waiting.get(message.re)?.(message);
		}
	});
}

/** Aborting is what ends the commands of Pi's own tools, which are outside this process group. */
function leave() {
	for (const controller of serving.values()) controller.abort();
	process.exit(0);
}
