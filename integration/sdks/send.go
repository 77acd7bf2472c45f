package sdks

import (
	"net/http"
	"slices"

	"github.com/toolcontract/toolcontract/agent"
)

// withBody returns an SDK's options that set the request's fields in the body.
// The SDKs' own types would reorder the schemas and round large numbers.
func withBody[Option any](set func(string, any) Option, r agent.Request) []Option {
	var options []Option
	for name, value := range r.Body {
		options = append(options, set(name, value))
	}
	return options
}

// afterStatus tells the agent not to repeat a request that the API has refused for good.
func afterStatus(status int, err error) error {
	mayPass := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	if status >= 400 && status < 500 && !slices.Contains(mayPass, status) {
		return agent.Permanent(err)
	}
	return err
}

// show passes a piece of the model's text to the agent's watchers.
func show(r agent.Request, text string) {
	if text != "" && r.Delta != nil {
		r.Delta(text)
	}
}
