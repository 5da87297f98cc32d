package sink

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"klaxon/schemas"
)

// Publish puts an alert on the stream, unless that revision is there already.
// The guard is its subject, which unlike a message id holds for as long as the
// message is kept.
func (n *NATS) Publish(ctx context.Context, alert *schemas.Alert) error {
	payload, err := alert.JSON()
	if err != nil {
		return err
	}
	if err := n.Check(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	_, err = n.jetstream.Publish(ctx, alert.NATSSubject(), payload, onlyOnce(alert)...)
	if refusal := new(jetstream.APIError); errors.As(err, &refusal) && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
		return nil
	}
	return n.explain("publish an alert to", err)
}

func messageID(alert *schemas.Alert) string { return fmt.Sprint(alert.ID, ".", alert.Revision) }

func onlyOnce(alert *schemas.Alert) []jetstream.PublishOpt {
	return []jetstream.PublishOpt{jetstream.WithMsgID(messageID(alert)), jetstream.WithExpectLastSequencePerSubject(0)}
}

// PublishChanges is Publish for each change's alert, in order.
func (n *NATS) PublishChanges(ctx context.Context, changes []schemas.Change) error {
	// A replica that restarts may not know the last message's id, and would then
	// refuse what the others took.
	if len(changes) > 1 && n.config.Replicas <= 1 && n.Check() == nil {
		changes = changes[n.publishChained(ctx, changes):]
	}
	for i := range changes {
		if err := n.Publish(ctx, &changes[i].Alert); err != nil {
			return err
		}
	}
	return nil
}

// publishChained sends alerts without waiting for each answer, and returns how
// many were stored. Each is taken only right after the one before, so none can
// overtake one that failed. It leaves errors for Publish to meet again.
func (n *NATS) publishChained(ctx context.Context, changes []schemas.Change) (stored int) {
	answers := make([]jetstream.PubAckFuture, 0, len(changes))
	for i := range changes {
		alert := &changes[i].Alert
		options := onlyOnce(alert)
		if i > 0 {
			options = append(options, jetstream.WithExpectLastMsgID(messageID(&changes[i-1].Alert)))
		}
		payload, err := alert.JSON()
		if err != nil {
			break
		}
		answer, err := n.jetstream.PublishAsync(alert.NATSSubject(), payload, options...)
		if err != nil {
			break
		}
		answers = append(answers, answer)
	}
	for i, answer := range answers {
		select {
		case <-answer.Ok():
		case <-answer.Err():
			return i
		case <-ctx.Done():
			return i
		}
	}
	return len(answers)
}
