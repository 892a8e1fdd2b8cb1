// The API key: asked for when the service refuses a request, and kept for this tab only.

const dialog = document.querySelector("#key-dialog");
const input = dialog.querySelector("input");
let asking;

export function apiKey() {
  return sessionStorage.getItem("key");
}

/** Whether the user entered a key. Requests that are refused together share one question. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    dialog.querySelector(".error").hidden = apiKey() === null;
    dialog.returnValue = input.value = "";
    dialog.onclose = () => {
      const entered = dialog.returnValue === "entered";
      if (entered) sessionStorage.setItem("key", input.value.trim());
      asking = undefined;
      resolve(entered);
    };
    dialog.showModal();
  });
  return asking;
}
