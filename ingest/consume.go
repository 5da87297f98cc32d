package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"klaxon/ingest/internal/broker"
	"klaxon/ingest/internal/group"
	"klaxon/ingest/internal/retry"
)

const (
	defaultSessionTimeout = 10 * time.Second
	surveyInterval        = 2 * time.Second
	// absenceInterval spaces the complaints about a missing topic, each of
	// which lists the whole cluster.
	absenceInterval = 30 * time.Second
)

var (
	errNothingToRead = errors.New("none of the topics exists")
	errLayoutChanged = errors.New("a topic or partition was added or removed")
)

// Group names a consumer group and what it reads.
type Group struct {
	ID     string
	Topics []string
	// SessionTimeout is how long a silent member keeps its partitions; 10 s if zero.
	SessionTimeout time.Duration
	Log            zerolog.Logger
}

// Consume joins the group and calls own once per generation, also when this
// member gets no partition. own's context ends with the generation or with ctx;
// the membership lasts until own returns, so it can still drain and commit.
//
// Missing topics and outages are logged and waited out, and a change in the
// topics starts a new generation. Consume leaves the group and returns nil when
// ctx ends. It fails if Kafka refuses the group's settings, or denies access
// before the first generation, and with any error of own's except those that
// only say the generation is over: ErrFenced, ErrTopicChanged, and the
// cancellation of own's context.
func (k *Kafka) Consume(ctx context.Context, g Group, own func(ctx context.Context, a *Assignment) error) error {
	if g.ID == "" || len(g.Topics) == 0 {
		return errors.New("consuming needs a group and a topic; set --group and --topic")
	}
	c := &consumer{kafka: k, log: g.Log, troubles: retry.Throttled(g.Log), member: group.Member{
		Cluster: k.cluster, Group: g.ID, Topics: g.Topics, SessionTimeout: cmp.Or(g.SessionTimeout, defaultSessionTimeout),
	}}
	defer c.member.Leave(ctx)

	var backoff retry.Backoff
	for ctx.Err() == nil {
		generation, err := c.join(ctx)
		switch {
		case ctx.Err() != nil:
		case err == nil:
			c.admitted, backoff = true, retry.Backoff{}
			if err := c.serve(ctx, generation, own); err != nil {
				return err
			}
		case errors.Is(err, group.ErrMisconfigured), errors.Is(err, broker.ErrClosed), errors.Is(err, ErrDenied) && !c.admitted:
			return err
		default:
			// A new cluster takes a moment to make its first coordinator.
			if !errors.Is(err, errNothingToRead) && (!broker.Electing(err) || backoff.Longest()) {
				c.troubles.Error().Err(err).Msg("cannot consume from Kafka; retrying")
			}
			retry.Sleep(ctx, backoff.Next())
		}
	}
	return nil
}

type consumer struct {
	kafka         *Kafka
	member        group.Member
	log, troubles zerolog.Logger
	admitted      bool
	complained    time.Time
}

func (c *consumer) join(ctx context.Context) (*group.Generation, error) {
	topics, err := c.survey(ctx)
	if err != nil {
		return nil, err
	}
	if len(topics) == 0 {
		c.member.Leave(ctx)
		return nil, errNothingToRead
	}
	return c.member.Join(ctx)
}

// survey returns the topics that can be read and complains about the rest.
func (c *consumer) survey(ctx context.Context) ([]group.Topic, error) {
	topics, absent, err := group.Survey(ctx, c.kafka.cluster, c.member.Topics)
	if all := errors.Join(absent...); errors.Is(all, ErrDenied) && !c.admitted {
		return nil, all
	}
	if len(absent) > 0 && time.Since(c.complained) > absenceInterval {
		c.complained = time.Now()
		for _, reason := range absent {
			c.log.Error().Err(c.kafka.cluster.Suggest(ctx, reason)).Msg("waiting for a topic")
		}
	}
	return topics, err
}

// serve runs own for one generation.
func (c *consumer) serve(ctx context.Context, generation *group.Generation, own func(context.Context, *Assignment) error) error {
	owning, end := context.WithCancelCause(ctx)
	membership, resign := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer resign()
	defer end(nil)
	background.Go(func() { generation.KeepAlive(membership, end) })
	background.Go(func() { c.watch(owning, generation, end) })

	a := &Assignment{
		Partitions: slices.Clone(generation.Partitions), Leader: generation.Leader,
		cluster: c.kafka.cluster, group: c.member.Group, generation: generation, log: c.log, owning: owning, end: end,
	}
	for _, topic := range generation.Topics {
		a.Topics = append(a.Topics, Topic{Name: topic.Name, ID: topic.ID, Partitions: topic.Partitions})
	}
	c.kafka.markCompacted(owning, a.Topics)

	err := own(owning, a)
	a.returned.Store(true)
	if err == nil && len(generation.Partitions) == 0 {
		<-owning.Done() // rejoining now would only disturb the others
	}
	cause := context.Cause(owning)
	c.log.Debug().Int("generation", generation.ID).AnErr("cause", cause).Msg("generation ended")
	// Only a new generation fences what own may have left in flight.
	c.member.ForceRebalance()
	if errors.Is(err, ErrFenced) || errors.Is(err, ErrTopicChanged) || cause != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// watch ends the generation when the topics are no longer as it found them.
func (c *consumer) watch(ctx context.Context, generation *group.Generation, end context.CancelCauseFunc) {
	for retry.Sleep(ctx, surveyInterval) {
		if topics, err := c.survey(ctx); err == nil && !slices.Equal(topics, generation.Topics) {
			c.log.Info().Msg("the topics have changed; rebalancing")
			end(errLayoutChanged)
		}
	}
}
