package shop

import (
	"context"
	"fmt"

	"github.com/toolcontract/toolcontract/agent"
)

// Ticket is what a customer has written, and where the work on it stands.
type Ticket struct {
	Number         int
	Customer, Text string
	agent.Status   `json:"-"`
}

// Receive gives a ticket to the coordinator, which works until it has an answer or must wait.
// To receive a ticket again adds nothing.
func (s *Shop) Receive(ctx context.Context, number int, customer, text string) error {
	id := ticketID(number)
	if err := s.saveOnce(ctx, fmt.Sprintf("ticket/%09d", number), Ticket{Number: number, Customer: customer, Text: text}); err != nil {
		return err
	}
	message := agent.Message{ID: id, Text: text, Untrusted: true} // An outsider wrote it.
	_, err := s.agents["coordinator"].Ask(ctx, Agent("coordinator", customer), id, message)
	return err
}

// Tickets returns them all, in order.
func (s *Shop) Tickets(ctx context.Context) ([]Ticket, error) {
	tickets, err := Entries[Ticket](ctx, s, "ticket/")
	if err != nil {
		return nil, err
	}
	for i, t := range tickets {
		tickets[i].Status, err = s.status(ctx, t.Number, t.Customer)
		if err != nil {
			return nil, err
		}
	}
	return tickets, nil
}

func (s *Shop) status(ctx context.Context, number int, customer string) (agent.Status, error) {
	return s.agents["coordinator"].Status(ctx, Agent("coordinator", customer), ticketID(number))
}

// ticketID is the id of a ticket's conversation.
func ticketID(number int) string { return fmt.Sprint("ticket/", number) }
