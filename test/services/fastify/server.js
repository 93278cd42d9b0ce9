// SHUTDOWN picks the reaction to SIGTERM: none, close (the usual advice) or drain (the recipe).
import { setTimeout as sleep } from "node:timers/promises";
import Fastify from "fastify";

const { PORT = "8080", SHUTDOWN = "drain" } = process.env;
const app = Fastify();

for (const path of ["/", "/healthz"]) app.get(path, async () => "ok\n");

app.get("/slow", async (request) => {
  await sleep(Number(request.query.ms ?? 1000));
  return "done\n";
});

function drain() {
  app.close();
  // close() ends only the connections that are idle now, not those that finish a request later.
  setInterval(() => app.server.closeIdleConnections(), 50).unref();
}

if (SHUTDOWN === "close") process.once("SIGTERM", () => app.close());
if (SHUTDOWN === "drain") process.once("SIGTERM", drain);

await app.listen({ host: "0.0.0.0", port: Number(PORT) });
