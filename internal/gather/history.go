package gather

import (
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graceguard.io/graceguard/internal/gather/drainprofile"
)

var profilesPath = drainprofile.Resource.GroupVersion().String() + "/" + drainprofile.Resource.Resource

// withoutHistory is a transport that blanks the lists in the status of listed and watched DrainProfiles. They are
// nearly all of a profile, the caches keep none of them, and a dynamic client is slow to decode them.
type withoutHistory struct{ http.RoundTripper }

func (w withoutHistory) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.RoundTripper.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK || !strings.HasSuffix(request.URL.Path, profilesPath) {
		return response, err
	}
	whole := response.Body
	blanked, writer := io.Pipe()
	go func() {
		writer.CloseWithError(blankStatusLists(jsontext.NewEncoder(writer), jsontext.NewDecoder(whole)))
	}()
	response.Body, response.ContentLength = pipedBody{blanked, whole}, -1
	return response, nil
}

// blankStatusLists copies until it meets an error, which is io.EOF at the end.
func blankStatusLists(out *jsontext.Encoder, in *jsontext.Decoder) (err error) {
	for err == nil {
		token := jsontext.Null
		if in.PeekKind() == '[' && in.StackPointer().Parent().LastToken() == "status" {
			err = in.SkipValue()
		} else {
			token, err = in.ReadToken()
		}
		if err == nil {
			err = out.WriteToken(token)
		}
	}
	return err
}

// pipedBody closes its source too, which ends a copy that waits for the next event.
type pipedBody struct {
	*io.PipeReader
	source io.Closer
}

func (b pipedBody) Close() error {
	_ = b.PipeReader.Close() // It never fails.
	return b.source.Close()
}
