// The few words that the shared components say by themselves.
// A page in another language replaces them before it renders:  Object.assign(words, { cancel: "取消" });

export const words = {
  cancel: "Cancel",
  close: "Close",
  away: "skilld does not answer, so nothing can be saved. Start the command again, and open the address that it prints.",
  restarted: "skilld was restarted, and this address no longer works. Open the address that it printed.",
  tooLarge: "That is too large to send from the page. The limit is 8 MiB.",
  failed: "skilld failed on that request. The terminal that runs it says why.",
};
