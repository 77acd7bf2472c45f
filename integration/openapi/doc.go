// Package openapi holds adapter/openapitool against the documents of real
// vendors, with kin-openapi as an independent validator of the requests.
package openapi
