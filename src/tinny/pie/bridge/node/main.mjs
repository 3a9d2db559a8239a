// The Node side of the bridge: loads extensions with Pi's own loader, and runs what pie asks for.
import { enableCompileCache } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { bind, during, fail } from "./actions.mjs";
import { get, messageOf, serve } from "./channel.mjs";
import { emit } from "./events.mjs";
import { sessionMirror } from "./session.mjs";

enableCompileCache();
// What the `pi` program runs on. It loads in half the time of the unbundled entry.
const pi = await import(pathToFileURL(`${process.argv[2]}/dist/bundle/index.js`));
// Extensions start another agent by running this process's script again.
process.argv = [process.argv[0], fileURLToPath(new URL("pie.mjs", import.meta.url))];
process.on("uncaughtException", (error) => fail({ event: "uncaught", error: messageOf(error) }));

let models, runner, loaded;

/** Calls `added` for each entry of a map, now and later. */
function follow(map, added) {
	map.forEach(added);
	map.set = (key, value) => {
		Map.prototype.set.call(map, key, value);
		added(value, key);
		return map;
	};
}

function announce({ path, handlers, tools, commands, shortcuts, flags }, runtime) {
	const add = (kind, name, fields) => get("add", path, kind, name, fields);
	follow(handlers, (_, name) => add("handler", name, {}));
	follow(commands, ({ description }, name) => add("command", name, { description }));
	follow(shortcuts, ({ description }, key) => add("shortcut", key, { description }));
	follow(tools, ({ definition }, name) => {
		const { description, parameters, promptSnippet, promptGuidelines, executionMode } = definition;
		add("tool", name, { description, parameters, promptSnippet, promptGuidelines, executionMode });
	});
	follow(flags, (flag, name) => {
		add("flag", name, flag);
		runtime.flagValues.set(name, get("flag", { name }));
	});
}

/** Returns why extensions did not load, by path. */
async function load(_, { paths, cwd, theme }) {
	runner?.invalidate();
	pi.initTheme(theme ?? undefined);
	models ??= new pi.ModelRegistry(await pi.ModelRuntime.create());
	// pie has decided what is trusted, so Pi must find nothing by itself.
	const none = { noExtensions: true, noSkills: true, noPromptTemplates: true, noThemes: true, noContextFiles: true };
	const settingsManager = pi.SettingsManager.inMemory();
	const places = { cwd, agentDir: pi.getAgentDir(), additionalExtensionPaths: paths };
	const loader = new pi.DefaultResourceLoader({ ...none, ...places, settingsManager });
	await loader.reload();
	const { extensions, errors, runtime } = loader.getExtensions();
	runner = new pi.ExtensionRunner(extensions, runtime, cwd, sessionMirror(pi), models);
	loaded = new Map(extensions.map((extension) => [extension.path, extension]));
	for (const extension of extensions) announce(extension, runtime);
	bind(runner, models);
	const why = (path) => errors.find((one) => one.path === path)?.error ?? "Pi's loader left it out";
	return Object.fromEntries(paths.filter((path) => !loaded.has(path)).map((path) => [path, why(path)]));
}

function tool({ signal, progress }, extension, name, id, input) {
	return extension.tools.get(name).definition.execute(id, input, signal, progress, runner.createToolContext(id, signal));
}

async function command(_, extension, name, text) {
	await extension.commands.get(name).handler(text, runner.createCommandContext());
}

async function shortcut(_, extension, key) {
	await extension.shortcuts.get(key).handler(runner.createContext());
}

/** pie chains the extensions, so Pi's runner is shown one at a time. */
const event = ({ signal }, extension, fields) =>
	emit(pi, Object.create(runner, { extensions: { value: [extension] } }), fields, signal);

const ofExtension = (work) => (call, path, ...args) =>
	during(path, call.signal, () => work(call, loaded.get(path), ...args));

serve({
	ping() {},
	load,
	event: ofExtension(event),
	tool: ofExtension(tool),
	command: ofExtension(command),
	shortcut: ofExtension(shortcut),
});
