// Calls to the service. A token is asked for when one is needed, and kept only as long as the tab.

export async function call(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const options = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) };
  const reply = await fetch(`v1/${path}`, options).catch(() => {
    throw new Error("The service cannot be reached. Your note and choices are still here.");
  });
  const typed = reply.status === 401 && prompt("The service's token");
  if (typed) {
    sessionStorage.setItem("token", typed);
    return call(path, body);
  }
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.detail);
  return answer;
}
