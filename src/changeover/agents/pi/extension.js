// Gives pi the hooks of Claude Code's protocol, for one launch.
// launch.py puts the definitions of HOOK and GUARD, two shell commands, above this text.
import { exec } from "node:child_process";

// Runs a hook and resolves to its answer. It rejects if the hook fails or prints something else.
async function call(command, name, ctx, fields) {
  const payload = {
    hook_event_name: name,
    session_id: ctx.sessionManager.getSessionId(),
    transcript_path: ctx.sessionManager.getSessionFile(),
    cwd: ctx.cwd,
    ...fields,
  };
  const output = await new Promise((resolve, reject) => {
    const done = (error, stdout) => (error ? reject(error) : resolve(stdout));
    const { stdin } = exec(command, { maxBuffer: Infinity }, done);
    stdin.on("error", () => {}).end(JSON.stringify(payload));
  });
  return JSON.parse(output.trim() || "{}");
}

// A fault in the everyday hook must never stop pi.
async function tell(name, ctx, fields) {
  const answer = await call(HOOK, name, ctx, fields).catch(() => ({}));
  const message = answer.reason ?? answer.systemMessage;
  if (message && ctx.hasUI) ctx.ui.notify(message, "warning");
  return { isBlocked: answer.decision === "block", ...answer.hookSpecificOutput };
}

export default function (pi) {
  const contexts = [];

  pi.on("session_start", async (event, ctx) => {
    const hasMessages = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    const answer = await tell("SessionStart", ctx, { source: hasMessages ? "resume" : "startup" });
    contexts.push(answer.additionalContext);
  });

  pi.on("input", async (event, ctx) => {
    const portable = event.source === "interactive" && !event.streamingBehavior && !event.images?.length;
    const answer = await tell("UserPromptSubmit", ctx, { prompt: event.text, portable });
    contexts.push(answer.additionalContext);
    return { action: answer.isBlocked ? "handled" : "continue" };
  });

  pi.on("before_agent_start", () => {
    const content = contexts.splice(0).filter(Boolean).join("\n\n");
    if (content) return { message: { customType: "changeover", content, display: false } };
  });

  // If the guard fails, so does this handler, and then pi blocks the call.
  pi.on("tool_call", async (event, ctx) => {
    const fields = { tool_name: event.toolName, tool_input: event.input };
    const verdict = GUARD && (await call(GUARD, "PreToolUse", ctx, fields)).hookSpecificOutput;
    const reason = (verdict ?? (await tell("PreToolUse", ctx, fields))).permissionDecisionReason;
    if (reason) return { block: true, reason };
  });

  pi.on("tool_result", async (event, ctx) => {
    const output = event.input.command && event.content.map((block) => block.text).join("\n");
    const fields = { tool_name: event.toolName, tool_input: event.input, tool_response: output };
    const { additionalContext: text } = await tell("PostToolUse", ctx, fields);
    if (text) return { content: [...event.content, { type: "text", text }] };
  });

  pi.on("agent_settled", (event, ctx) => tell("Stop", ctx));
}
