package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxBody holds an object and its old version at the API server's limit of 3 MiB each.
	maxBody = 7 << 20
	// maxValues bounds what a body can decode to. An update of the largest object that etcd stores has fewer.
	maxValues = 200_000
	// Bodies above usualBody take turns to be read and decoded, within largeBudget bytes, so a flood of them can't
	// exhaust memory or hold up the rest. One body counts for at most half the budget, since maxValues bounds its cost.
	usualBody   = 64 << 10
	largeBudget = 1 << 20

	bodyTimeout = 5 * time.Second
	turnTimeout = time.Second
)

// refusal is an HTTP error, which leaves the outcome to the webhook configuration's failure policy.
type refusal struct {
	status int
	reason string
	error
}

var errTooLarge = &refusal{
	http.StatusRequestEntityTooLarge, reasonTooLarge, fmt.Errorf("a review may have at most %d MiB and %d values", maxBody>>20, maxValues),
}

// bodyReader reads request bodies within the limits.
type bodyReader struct {
	buffers sync.Pool
	large   *semaphore.Weighted
}

func newBodyReader() *bodyReader {
	return &bodyReader{buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }}, large: semaphore.NewWeighted(largeBudget)}
}

// bodyUser must not keep the body after it returns. It calls decoded once it has parsed the body, which frees the
// body's share of largeBudget, so that a slow read from the API server does not hold up other large reviews.
type bodyUser func(body []byte, decoded func())

func (b *bodyReader) with(w http.ResponseWriter, r *http.Request, use bodyUser) *refusal {
	if r.ContentLength > maxBody {
		return errTooLarge
	}
	// This fails only for a writer that is not a network connection, and so has no slow client.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	buffer, release := b.buffers.Get().(*bytes.Buffer), func() {}
	if r.ContentLength >= 0 && r.ContentLength <= usualBody {
		defer b.buffers.Put(buffer)
	} else if release = b.awaitTurn(r.ContentLength); release == nil {
		return &refusal{http.StatusServiceUnavailable, reasonBusy, errors.New("too many large reviews at once; try again")}
	}
	defer release()
	buffer.Reset()
	buffer.Grow(int(r.ContentLength) + bytes.MinRead)
	_, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over || bytes.Count(buffer.Bytes(), []byte(",")) > maxValues {
		return errTooLarge
	}
	if err != nil {
		return &refusal{http.StatusBadRequest, reasonMalformed, fmt.Errorf("the body did not arrive whole within %s: %w", bodyTimeout, err)}
	}
	use(buffer.Bytes(), release)
	return nil
}

// awaitTurn takes a negative length for one that is not known. It returns nil if the turn does not come.
func (b *bodyReader) awaitTurn(length int64) (release func()) {
	share := int64(largeBudget / 2)
	if length >= 0 {
		share = min(share, length)
	}
	waiting, cancel := context.WithTimeout(context.Background(), turnTimeout)
	defer cancel()
	if b.large.Acquire(waiting, share) != nil {
		return nil
	}
	return sync.OnceFunc(func() { b.large.Release(share) })
}
