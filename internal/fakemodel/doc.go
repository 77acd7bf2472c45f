// Package fakemodel is the model's side of the five wire formats, for tests.
//
// [Parse] reads the body of a request into a [Request] that is the same for all
// formats, and refuses a transcript that the format's API would refuse. [Render]
// writes a [Reply] as that API's response. [Formats] lists the five formats.
// A fake model is therefore:
//
//	func(_ context.Context, r agent.Request) ([]byte, error) {
//		request, err := fakemodel.Parse(format, r.Body)
//		if err != nil {
//			return nil, agent.Permanent(err)
//		}
//		if len(request.Last().Results) == 0 {
//			call := fakemodel.Call{Name: "refund", Arguments: `{"cents":5}`}
//			return fakemodel.Render(format, fakemodel.Reply{Calls: []fakemodel.Call{call}}), nil
//		}
//		return fakemodel.Render(format, fakemodel.Reply{Text: "Done."}), nil
//	}
//
// The package holds no state. It shares no code with package provider, whose
// output it judges, and takes a format only to tell which API is meant.
package fakemodel
