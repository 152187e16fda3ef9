// How the page reaches its server.
import { ApiError } from "./errors.js";

const token = new URLSearchParams(location.search).get("token");
export const UPLOAD_LIMIT = Number(document.querySelector("meta[name=upload-limit]").content);

const unreachable = () =>
  new ApiError({
    kind: "Offline",
    message: "The workbench has stopped. Your work is kept: run “sepset serve” again, and open the address it prints.",
  });

/** Send one request and return its envelope. That of a download holds a `blob` and its `name`. */
export async function overHttp(action, args, about, { file, signal }) {
  if (file && file.size > UPLOAD_LIMIT) {
    const limit = `${Number((UPLOAD_LIMIT / 2 ** 20).toPrecision(4))} MiB`;
    throw new ApiError({ message: `${file.name} is larger than the workbench's limit of ${limit}.` });
  }
  const upload = file ? { file: file.name || "upload", arguments: JSON.stringify(args) } : {};
  const response = await fetch(`/api/${action}?${new URLSearchParams({ ...about, ...upload })}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
    body: file ?? JSON.stringify(args),
    signal,
  }).catch(async (error) => {
    if (signal?.aborted) throw error;
    await file?.slice(0, 1).arrayBuffer().catch(() => {
      throw new ApiError({ message: `${file.name} cannot be read. It may be a folder, or have been moved.` });
    });
    throw unreachable();
  });
  if (response.status === 403) throw unreachable(); // Another server now has this port.
  const attachment = response.headers.get("Content-Disposition");
  if (attachment) return { blob: await response.blob(), name: decodeURIComponent(attachment.split("UTF-8''")[1]) };
  return response.json();
}
