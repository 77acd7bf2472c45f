package console

import "net/url"

// RequestPath returns the path of a request's page, below [Options].Prefix. It is for the link in a notification:
//
//	link := "https://admin.example.com" + prefix + console.RequestPath(event.Approval)
func RequestPath(id string) string { return "/requests/" + url.PathEscape(id) }
