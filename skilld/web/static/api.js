// Calls the server. A refusal becomes an Error that holds its message and remedy.

async function call(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("skilld does not answer. Start it again, and open the new address.");
  });
  if (response.ok) return response.json();
  const { problems } = await response.json().catch(() => ({}));
  throw new Error(problems ? `${problems[0].message} ${problems[0].remedy}` : `The request failed (${response.status}).`);
}

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);

export const post = (path, body) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
