// An OpenCode plugin that holds each tool call against the guardrails of one launch.
// Changeover writes it out with a line before it that sets GUARD to the guard hook's command.
import { spawnSync } from "node:child_process"

function refusalOf(call) {
  const result = spawnSync(GUARD[0], GUARD.slice(1), { input: JSON.stringify(call), encoding: "utf8" })
  if (result.status !== 0) return "This call could not be checked against the user's rules."
  return result.stdout.trim() && JSON.parse(result.stdout).refusal
}

// Of a search's results, those whose files may be read. Halving keeps the number of checks small.
function readable(results, cwd) {
  const paths = results.map((result) => result.slice(0, result.indexOf(":\n")))
  if (!refusalOf({ tool: "grep", args: {}, shown: paths, cwd })) return results
  if (results.length === 1) return []
  const half = results.length >> 1
  return [...readable(results.slice(0, half), cwd), ...readable(results.slice(half), cwd)]
}

export const ChangeoverGuard = async ({ directory }) => ({
  "tool.execute.before": async ({ tool }, { args }) => {
    const refusal = refusalOf({ tool, args, cwd: directory })
    if (refusal) throw new Error(refusal)
  },
  "tool.execute.after": async ({ tool }, result) => {
    if (tool !== "grep" || !result.output.startsWith("Found ")) return
    // After a heading, each file's path and matching lines stand in a paragraph of their own.
    const paragraphs = result.output.slice(result.output.indexOf("\n") + 1).split("\n\n")
    const kept = readable(paragraphs, directory)
    if (kept.length < paragraphs.length) result.output = kept.join("\n\n") || "No files found"
  },
})
