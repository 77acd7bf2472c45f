// Command support shows agents that wait for people and for long work, and carry on.
//
// A script stands in for each model. Package agent runs them: see shop/shop.go.
package main

import (
	"context"
	"flag"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/examples/internal/script"
	"github.com/toolcontract/toolcontract/examples/support/shop"
	"github.com/toolcontract/toolcontract/history"
)

func main() {
	serving := flag.Bool("serve", false, "start the shop with its console, in place of the story")
	port := flag.Int("port", 0, "the `port` on loopback for -serve; any free one by default")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *serving {
		err = serve(ctx, *port, os.Stdout)
	} else {
		err = run(ctx, os.Stdout)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	n := &narrator{Transcript: script.NewTranscript(out), said: map[string]bool{}}
	s, err := shop.Open(toolcontract.Config{Store: toolcontract.NewMemoryStore(), Logger: slog.New(slog.DiscardHandler), Observe: n.observe}, new(shop.Memory))
	if err != nil {
		return err
	}
	s.Model = n.listening(s.Model)
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { _ = s.Run(ctx) }) // It ends with ctx.

	for _, step := range shop.Story() {
		n.step(step.Title)
		if err := step.Take(ctx, s, n.say); err != nil {
			return err
		}
	}

	n.step("What left the shop")
	refunds, refundsErr := shop.Entries[shop.Refund](ctx, s, "refund/")
	for _, r := range refunds {
		n.say("gateway", "paid %d euros for order %s", r.Euros, r.OrderID)
	}
	mails, mailsErr := shop.Entries[shop.Mail](ctx, s, "mail/")
	for _, m := range mails {
		n.say("mail", "to %s: %s", m.To, m.Text)
	}

	n.step("The customer's history, newest first, without the coordinator's own events")
	for e, err := range s.Exec.History(ctx, shop.Auditor(), history.Query{Subject: shop.Customer}) {
		if err != nil {
			return err
		} else if e.CallerID != "coordinator" {
			n.say(e.Conversation, "%-10s %-13s %-4s %s", e.Kind, e.Tool, e.Actor, e.Arguments)
		}
	}
	return errors.Join(refundsErr, mailsErr)
}
