// What `pi.*`, `ctx.*` and `ctx.ui.*` do: each is one of pie's actions, called with its arguments by name.
import { AsyncLocalStorage } from "node:async_hooks";
import { ask, get } from "./channel.mjs";

const calls = new AsyncLocalStorage();
let newest; // the runner of the current session

/** Runs an extension's code. It is over once the messages that it sent have arrived. */
export async function during(path, signal, work) {
	const call = { path, signal, sent: [] };
	try {
		return await calls.run(call, work);
	} finally {
		call.signal = undefined;
		await Promise.all(call.sent);
	}
}

export function fail({ extensionPath, event, error }) {
	get("fail", extensionPath ?? calls.getStore()?.path ?? null, event, error);
}

const getter = (name) => () => get(name, {});
const plainText = (content) => content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");

function sendUserMessage(content, { deliverAs = null, expandPromptTemplates: expand = false } = {}) {
	const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
	const images = blocks.filter((block) => block.type === "image");
	const sent = ask("send_user_message", [{ text: plainText(blocks), images, deliver_as: deliverAs, expand }]);
	const arrived = sent.catch((error) => fail({ event: "send_user_message", error: error.message }));
	if (!expand) calls.getStore()?.sent.push(arrived); // a command might wait for the very handler that sent it
}

function sendMessage({ customType, content = [], display = false, details }, { triggerTurn, deliverAs } = {}) {
	const how = { trigger_turn: triggerTurn, deliver_as: deliverAs };
	try {
		get("send_message", { custom_type: customType, content, display, details, ...how });
	} catch (error) {
		fail({ event: "send_message", error: error.message });
	}
}

const API = {
	sendMessage,
	sendUserMessage,
	appendEntry: (customType, data) => void get("append_entry", { custom_type: customType, data }),
	appendUsage: (fields) => get("append_usage", { fields }),
	setSessionName: (name) => get("set_session_name", { name }),
	getSessionName: getter("session_name"),
	setLabel: (id, label = null) => get("set_label", { entry_id: id, label }),
	getActiveTools: getter("active_tools"),
	getAllTools: getter("all_tools"),
	getSettings: getter("settings"),
	setActiveTools: (names) => get("set_active_tools", { names }),
	refreshTools() {},
	getCommands: getter("commands"),
	setModel: async ({ provider, id }) => get("set_model", { provider, model_id: id }),
	getThinkingLevel: getter("thinking_level"),
	setThinkingLevel: (level) => get("set_thinking_level", { level }),
};

const CONTEXT = {
	getModel: getter("model"),
	getScopedModels: () => [],
	isIdle: getter("is_idle"),
	isProjectTrusted: getter("is_project_trusted"),
	getSignal: () => (get("is_idle", {}) ? undefined : calls.getStore()?.signal),
	abort: getter("abort"),
	hasPendingMessages: getter("has_pending_messages"),
	shutdown: getter("shutdown"),
	getContextUsage: getter("context_usage"),
	getSystemPrompt: getter("system_prompt"),
	getSystemPromptOptions: getter("prompt_options"),
	compact({ customInstructions, onComplete, onError = () => {} } = {}) {
		ask("compact", [{ instructions: customInstructions }]).then(onComplete).catch(onError);
	},
};

async function move(name, fields, { withSession } = {}) {
	const cancelled = !(await ask(name, [fields]));
	if (!cancelled && withSession) {
		const send = { sendMessage: async (...args) => sendMessage(...args) };
		send.sendUserMessage = async (...args) => {
			await during(calls.getStore()?.path, undefined, () => sendUserMessage(...args));
			await ask("wait_for_idle", [{}]);
		};
		await withSession(Object.assign(newest.createCommandContext(), send));
	}
	return { cancelled };
}

const COMMANDS = {
	waitForIdle: () => ask("wait_for_idle", [{}]),
	async newSession(options) {
		if (options?.setup) throw new Error("pie has no `setup` for a new session: use `withSession`");
		return move("new_session", { parent: options?.parentSession }, options);
	},
	fork: (id, options) => move("fork", { entry_id: id }, options),
	switchSession: (path, options) => move("switch_session", { path }, options),
	navigateTree: (id, { summarize, customInstructions } = {}) =>
		move("navigate_tree", { entry_id: id, summarize, focus: customInstructions }),
	reload: () => ask("reload", [{}]),
};

/** It also goes away when the call that opened it is aborted. */
function dialog(name, fields, { timeout, signal } = {}) {
	const signals = [signal, calls.getStore()?.signal].filter(Boolean);
	return ask(`ui.${name}`, [{ ...fields, timeout: timeout && timeout / 1000 }], AbortSignal.any(signals));
}

const setEditorText = (text) => get("ui.set_editor_text", { text: String(text) });

const UI = {
	select: (title, options, how) => dialog("select", { title, options }, how),
	confirm: async (title, message, how) => (await dialog("confirm", { title, message }, how)) ?? false,
	input: (title, placeholder, how) => dialog("input", { title, placeholder }, how),
	editor: (title, prefill) => dialog("editor", { title, prefill }),
	notify: (message, level) => get("ui.notify", { message: String(message), level }),
	setStatus: (key, text = null) => get("ui.set_status", { key, text: text === null ? null : String(text) }),
	setWidget(key, lines = null, options = {}) {
		if (typeof lines !== "function") get("ui.set_widget", { key, lines, placement: options.placement });
	},
	setTitle: (title) => get("ui.set_title", { title: String(title) }),
	setEditorText,
	pasteToEditor: setEditorText,
	getEditorText: getter("ui.get_editor_text"),
};

function providers(models, owners) {
	const refuse = () => {
		throw new Error("pie cannot use a provider or a model that brings its own code");
	};
	return {
		registerProvider(name, { oauth, ...config }) {
			if (config.streamSimple) refuse();
			get("add", owners.get(name) ?? calls.getStore()?.path, "provider", name, config);
			models.registerProvider(name, config);
		},
		unregisterProvider(name) {
			get("remove_provider", { name });
			models.unregisterProvider(name);
		},
		registerNativeProvider: refuse,
		registerVirtualModel: refuse,
	};
}

export function bind(runner, models) {
	const owners = new Map(runner.runtime.pendingProviderRegistrations.map((one) => [one.name, one.extensionPath]));
	const mode = get("mode", {});
	newest = runner;
	runner.onError(fail);
	runner.bindCore(API, CONTEXT, providers(models, owners));
	runner.bindCommandContext(COMMANDS);
	runner.reportUnhandledMcpServers();
	// Extensions take the mode `tui` to mean that they can draw. The rest of the UI does nothing, as it does in RPC mode.
	const ui = get("has_ui", {}) ? { ...runner.getUIContext(), ...UI } : undefined;
	runner.setUIContext(ui, mode === "tui" ? "rpc" : mode);
}
