// Gives one of pie's events to Pi's runner, and returns the fields of it that the handlers changed.
import { get } from "./channel.mjs";

const NOBODY = {
	select: async () => undefined,
	confirm: async () => false,
	input: async () => undefined,
	notify: (message) => console.error(message),
};

async function beforeAgentStart({ runner }, { systemPrompt, messages, ...trigger }) {
	const given = get("prompt_options", {});
	const result = await runner.emitBeforeAgentStart(trigger, { ...given, forceSystemPrompt: systemPrompt });
	const options = result.systemPromptOptions;
	if (String(options.selectedTools) !== String(given.selectedTools)) {
		get("set_active_tools", { names: options.selectedTools });
	}
	const sections = Object.entries(options.sections).filter(([, text]) => text);
	const added = [
		options.promptGuidelines.map((rule) => `- ${rule}`).join("\n"),
		options.appendSystemPrompt.replace(given.appendSystemPrompt, "").trim(),
		...sections.map(([name, text]) => `<${name}>\n${text}\n</${name}>`),
	];
	const stamped = result.messages.map((message) => ({ role: "custom", content: [], ...message, timestamp: Date.now() }));
	return {
		systemPrompt: [options.forceSystemPrompt, ...added].filter(Boolean).join("\n\n"),
		messages: [...messages, ...stamped],
	};
}

async function userBash({ pi, runner, signal }, event) {
	const { operations, result } = (await runner.emitUserBash(event)) ?? {};
	if (!operations) return { result: result && { exitCode: null, ...result } };
	const pieces = [];
	const onData = (data) => pieces.push(Buffer.from(data));
	const { exitCode } = await operations.exec(event.command, event.cwd, { onData, signal });
	const { content, truncated } = pi.truncateTail(Buffer.concat(pieces).toString());
	return { result: { output: content, exitCode: exitCode ?? null, cancelled: false, truncated } };
}

async function resourcesDiscover({ runner }, event) {
	const found = await runner.emitResourcesDiscover(event.cwd, event.reason);
	const joined = (kind) => [...event[kind], ...found[kind].map(({ path }) => path)];
	return { skillPaths: joined("skillPaths"), promptPaths: joined("promptPaths") };
}

/** There is no session yet, and as in Pi only a user at the terminal is asked. */
async function projectTrust({ runner }, event) {
	const { cwd, mode, ui } = runner.createContext();
	const hasUI = get("mode", {}) === "tui";
	const context = { cwd, mode, hasUI, ui: hasUI ? ui : { ...ui, ...NOBODY } };
	for (const handler of runner.extensions[0].handlers.get(event.type) ?? []) {
		const { trusted, remember } = await handler(event, context);
		if (trusted !== "undecided") return { trusted, remember };
	}
}

async function toolCall({ runner }, event) {
	const { block, reason } = (await runner.emitToolCall(event)) ?? {};
	return { block: Boolean(block), reason, input: event.input };
}

async function input({ runner }, { text, images, source, streamingBehavior }) {
	return runner.emitInput(text, images.length ? images : undefined, source, streamingBehavior);
}

function beforeMove({ runner, signal }, event) {
	return runner.emit({ ...event, signal, branchEntries: runner.createContext().sessionManager.getBranch() });
}

const CHANGING = {
	before_agent_start: beforeAgentStart,
	before_provider_headers: async ({ runner }, event) => ({
		headers: await runner.emitBeforeProviderHeaders(event.headers),
	}),
	before_provider_request: async ({ runner }, event) => ({
		payload: await runner.emitBeforeProviderRequest(event.payload),
	}),
	context: async ({ runner }, event) => ({ messages: await runner.emitContext(event.messages) }),
	input,
	message_end: async ({ runner }, event) => ({ message: await runner.emitMessageEnd(event) }),
	project_trust: projectTrust,
	resources_discover: resourcesDiscover,
	session_before_compact: beforeMove,
	session_before_tree: beforeMove,
	tool_call: toolCall,
	tool_result: ({ runner }, event) => runner.emitToolResult(event),
	user_bash: userBash,
};

export function emit(pi, runner, fields, signal) {
	const event = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
	return CHANGING[event.type]?.({ pi, runner, signal }, event) ?? runner.emit(event);
}
