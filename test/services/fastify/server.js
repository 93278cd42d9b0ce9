// SHUTDOWN picks the reaction to SIGTERM: drain (the recipe), close (the usual advice), exit or none.
import { setTimeout as sleep } from "node:timers/promises";
import Fastify from "fastify";
import { retireConnections } from "../node/drain.js";

const { PORT = "8080", SHUTDOWN = "drain" } = process.env;
const app = Fastify();

for (const path of ["/", "/healthz"]) app.get(path, async () => "ok\n");

app.get("/slow", async (request) => {
  await sleep(Number(request.query.ms ?? 1000));
  return "done\n";
});

const retire = retireConnections(app.server);

const reactions = {
  drain: () => retire().then(() => app.close()),
  close: () => app.close(),
  exit: () => process.exit(),
};
if (SHUTDOWN !== "none") process.once("SIGTERM", reactions[SHUTDOWN]);

await app.listen({ host: "0.0.0.0", port: Number(PORT) });
