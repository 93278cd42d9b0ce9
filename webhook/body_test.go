package webhook

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestLargeBodiesShareABudget(t *testing.T) {
	for size, want := range map[int]int{100 << 10: 10, 5 << 20: 2} {
		bodies, held := newBodyReader(), 0
		var holdOneMore func()
		holdOneMore = func() {
			request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, size)))
			refused := bodies.with(httptest.NewRecorder(), request, func([]byte) {
				held++
				holdOneMore()
			})
			if refused != nil && refused.reason != reasonBusy {
				t.Error(refused)
			}
		}
		if holdOneMore(); held != want {
			t.Errorf("%d bodies of %d bytes were held at once, want %d", held, size, want)
		}
	}
}
