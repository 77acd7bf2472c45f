// Package console is a web interface for the people who approve, operate and audit.
//
// Mount it behind your own sign-in:
//
//	handler, err := console.New(exec, console.Options{Prefix: "/console", Caller: signedIn})
//	mux.Handle("/console/", handler)
//
// The Executor decides what the signed-in caller may see and do, by the same rules as for its own methods.
// Someone who is signed in with a Subject sees and acts on that subject's calls alone.
//
// # Pages
//
//   - Inbox and Request, with approve:<tool>: approve, deny, amend or give a grant.
//   - Unknown outcomes, with resolve:<tool>: ask Reconcile, or resolve.
//   - History, with audit:<tool>: filter, download as CSV, and open a timeline. With undo:<tool>, undo there.
//   - Limits, with any staff scope: revoke grants, and look up budgets.
//   - Tools, with any staff scope: see which are paused. With pause:<tool>, pause and unpause.
//
// # Decisions
//
// Every notice is read from the store as its page is shown, and what a page showed is checked in the write itself.
//
//   - If someone else has decided or amended the request meanwhile, nothing is done, and the page says how it stands.
//   - If someone else has only voted, an approval or a denial goes ahead. An amendment is refused, since it would clear that vote.
//   - A button that is pressed twice has one effect, and both clicks are told of the success.
//   - Approving and granting are refused while a change is typed and not saved.
//   - A number that could be read in two ways, such as 1.000 or 1,200, is refused. Write 1200, 1200.50 or 1.2500.
//
// The inbox lists 50 requests a page, oldest first. Its count is exact below 500, and then says "500 or more", so
// that it takes one read of the store. Listings pass over the rows that a person may not see, so someone
// whose scopes match few of very many rows waits longer, unless they filter by tool.
//
// # Safety
//
// Whatever is shown may have been written by an attacker, through the model. It stays text in HTML and in CSV, where a cell
// that a spreadsheet would take for a formula gets an apostrophe in front. Hidden characters are shown as escapes, and secrets
// are masked. The pages load nothing from another host, cannot be framed, and refuse posts from other sites. No GET changes anything.
//
// Every action works without JavaScript. With it, the inbox refreshes and announces new requests, a reason that is being typed
// outlasts a change of page, and times are in the browser's zone and not in UTC. The CSV is always in UTC.
package console
