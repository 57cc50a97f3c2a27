// Drives a two-stage run with the TypeScript SDK's client, and prints its last record.
// The argument is the URL of /mcp, or else the path of the binary.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(target) {
  const client = new Client({ name: "test", version: "1.0.0" });
  await client.connect(
    target.startsWith("http:")
      ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${process.env.TOKEN}` } } })
      : new StdioClientTransport({ command: target, args: ["mcp"], env: process.env }),
  );
  const call = async (name, args) => {
    const { content, isError } = await client.callTool({ name, arguments: args });
    if (isError) throw new Error(content[0].text);
    return JSON.parse(content[0].text);
  };
  const { tools } = await client.listTools();
  let run = await call("workflow_start", {
    workflowId: "tides",
    stages: [
      { steps: [{ label: "moon", adapter: "openai", prompt: "Moon?" }, { label: "sun", adapter: "openai", prompt: "Sun?" }] },
      { steps: [{ label: "sum", sessionRef: "moon", prompt: "Sum?" }] },
    ],
  });
  while (run.status === "running") run = await call("workflow_status", { runId: run.runId });
  console.log(JSON.stringify({ tools: tools.length, run }));
  await client.close();
}

main(process.argv[2]);
