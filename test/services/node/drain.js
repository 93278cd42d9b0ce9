// The recipe for Node.js, which the Express and Fastify examples share.
import { setTimeout as sleep } from "node:timers/promises";

// retireConnections prepares an http or https server for its shutdown. Await the function that it
// returns before closing the server: by then, every busy client has been told to hang up.
export function retireConnections(server) {
  const earlier = new Set();
  let stopping = false;
  const sayClose = (response) => response.headersSent || response.setHeader("Connection", "close");

  server.prependListener("request", (_request, response) => {
    if (stopping) return sayClose(response);
    earlier.add(response);
    response.on("close", () => earlier.delete(response));
  });

  return async () => {
    stopping = true;
    earlier.forEach(sayClose);
    // A response that had begun has promised keep-alive, so its client gets the 2 s too.
    while ([...earlier].some((response) => !response.hasHeader("Connection"))) await sleep(50);
    await sleep(2000);
  };
}
