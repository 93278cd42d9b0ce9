// SHUTDOWN picks the reaction to SIGTERM: drain (the recipe), close (the usual advice), exit or none.
// With TLS_CERT and TLS_KEY, the paths of PEM files, it serves TLS.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import express from "express";
import { WebSocketServer } from "ws";
import { retireConnections } from "../node/drain.js";

const { PORT = "8080", SHUTDOWN = "drain", TLS_CERT, TLS_KEY } = process.env;
const app = express();
const streams = new Set();

app.get(["/", "/healthz"], (_request, response) => response.send("ok\n"));

app.get("/slow", async (request, response) => {
  await sleep(Number(request.query.ms ?? 1000));
  response.send("done\n");
});

app.get("/events", (_request, response) => {
  response.type("text/event-stream").write("data: hello\n\n");
  streams.add(response);
  response.on("close", () => streams.delete(response));
});

const server = TLS_CERT
  ? https.createServer({ cert: readFileSync(TLS_CERT), key: readFileSync(TLS_KEY) }, app)
  : http.createServer(app);
const sockets = new WebSocketServer({ server, path: "/socket" });
const retire = retireConnections(server);

const reactions = {
  async drain() {
    for (const stream of streams) stream.end();
    for (const socket of sockets.clients) socket.close(1001, "shutting down");
    await retire();
    server.close();
  },
  close() {
    server.close();
    // close() ends only the connections that are idle now, not those that finish a request later.
    setInterval(() => server.closeIdleConnections(), 50).unref();
  },
  exit: () => process.exit(),
};
if (SHUTDOWN !== "none") process.once("SIGTERM", reactions[SHUTDOWN]);

server.listen(Number(PORT));
