package main

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"

	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/errors"
)

//go:embed site
var files embed.FS

// site is a few pages on loopback, which stand in for the web.
type site struct {
	*httptest.Server
	names []string
	// pages reads anything on the site, and documents only its documents.
	pages, documents *httptool.Fetcher
}

func startSite() (*site, error) {
	root, _ := fs.Sub(files, "site") // The name is valid.
	s := &site{Server: httptest.NewServer(http.FileServerFS(root))}
	s.names, _ = fs.Glob(root, "*") // So is the pattern.

	rules := httptool.FetchRules{
		Schemes:         []string{"http"},
		Hosts:           []string{s.Listener.Addr().String()},
		PrivateNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32"), netip.MustParsePrefix("::1/128")},
	}
	var pagesErr, documentsErr error
	s.pages, pagesErr = httptool.NewFetcher(rules)
	rules.Extensions = []string{".md", ".txt"}
	s.documents, documentsErr = httptool.NewFetcher(rules)
	if err := errors.Join(pagesErr, documentsErr); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Page is what a page says of itself.
type Page struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Date  string `json:"date" format:"date"`
	body  string
}

func (s *site) read(ctx context.Context, name string) (Page, error) {
	fetched, err := s.pages.Fetch(ctx, s.URL+"/"+name)
	head, body, _ := strings.Cut(strings.ReplaceAll(string(fetched.Body), "\r\n", "\n"), "\n\n")
	title, date, _ := strings.Cut(strings.TrimPrefix(head, "Title: "), "\nDate: ")
	return Page{name, title, date, body}, err
}

func (s *site) find(ctx context.Context, match func(Page) bool) ([]Page, error) {
	var found []Page
	for _, name := range s.names {
		page, err := s.read(ctx, name)
		if err != nil {
			return nil, err
		}
		if match(page) {
			found = append(found, page)
		}
	}
	return found, nil
}
