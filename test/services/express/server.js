// SHUTDOWN picks the reaction to SIGTERM: none, close (the usual advice) or drain (the recipe).
import { setTimeout as sleep } from "node:timers/promises";
import express from "express";
import { WebSocketServer } from "ws";

const { PORT = "8080", SHUTDOWN = "drain" } = process.env;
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

const server = app.listen(Number(PORT), (error) => {
  if (error) throw error;
});
const sockets = new WebSocketServer({ server, path: "/socket" });

function drain() {
  server.close();
  // close() ends only the connections that are idle now, not those that finish a request later.
  setInterval(() => server.closeIdleConnections(), 50).unref();
  for (const stream of streams) stream.end();
  for (const socket of sockets.clients) socket.close(1001, "shutting down");
}

if (SHUTDOWN === "close") process.once("SIGTERM", () => server.close());
if (SHUTDOWN === "drain") process.once("SIGTERM", drain);
