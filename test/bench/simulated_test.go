//go:build bench

package bench

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
)

// simulatedList makes the pages of a list on demand.
type simulatedList struct {
	empty client.ObjectList
	count int
	item  func(int) client.Object
}

// simulateLists returns a ServiceAccount's kubeconfig for a proxy that answers the lists at these paths itself.
// Every other request, watches included, goes to the real API server.
func simulateLists(b *testing.B, plane *controlplane.Plane, account string, lists map[string]simulatedList) string {
	return simulate(b, plane, account, lists, http.NewServeMux())
}

// simulate is simulateLists with handlers for more requests.
func simulate(b *testing.B, plane *controlplane.Plane, account string, lists map[string]simulatedList, more *http.ServeMux) string {
	target, err := url.Parse(plane.Config.Host)
	expect.NoError(b, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(plane.Config))
	expect.NoError(b, err)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	// A watch from a version that is older than the API server's cache of that kind is refused, and the client would list for ever.
	versions := map[string]string{}
	for path := range lists {
		var empty metav1.List
		text, err := plane.Clientset.RESTClient().Get().AbsPath(path).DoRaw(b.Context())
		expect.NoError(b, cmp.Or(err, json.Unmarshal(text, &empty)))
		versions[path] = empty.ResourceVersion
	}
	types := plane.Client.Scheme()
	expect.NoError(b, metav1.AddMetaToScheme(types))

	more.Handle("/", proxy)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if list, found := lists[r.URL.Path]; !found || r.URL.Query().Has("watch") {
			more.ServeHTTP(w, r)
		} else if err := list.writePage(w, r, types, versions[r.URL.Path]); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	b.Cleanup(func() {
		_ = server.Listener.Close() // Close would wait for the open watches.
		server.CloseClientConnections()
	})
	kubeconfig, err := plane.ServiceAccountKubeconfig(account, func(cluster *clientcmdapi.Cluster) {
		cluster.Server, cluster.CertificateAuthorityData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	})
	expect.NoError(b, err)
	return kubeconfig
}

// writePage honours limit, continue and the Accept header's choice of protobuf and of metadata only.
func (l simulatedList) writePage(w http.ResponseWriter, r *http.Request, types *runtime.Scheme, version string) error {
	accepted, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
	mediaType, _, _ := strings.Cut(accepted, ";")
	metadataOnly := strings.Contains(accepted, "as=PartialObjectMetadataList")
	first, _ := strconv.Atoi(r.URL.Query().Get("continue"))
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	end := min(first+cmp.Or(limit, l.count), l.count)

	page := l.empty.DeepCopyObject().(client.ObjectList)
	if metadataOnly {
		page = &metav1.PartialObjectMetadataList{}
	}
	var items []runtime.Object
	for i := first; i < end; i++ {
		if item := l.item(i); metadataOnly {
			items = append(items, meta.AsPartialObjectMetadata(item))
		} else {
			items = append(items, item)
		}
	}
	if page.SetResourceVersion(version); end < l.count {
		page.SetContinue(strconv.Itoa(end))
	}
	kinds, _, err := types.ObjectKinds(page)
	if err = cmp.Or(err, meta.SetList(page, items)); err != nil {
		return err
	}
	page.GetObjectKind().SetGroupVersionKind(kinds[0])
	encoding, _ := runtime.SerializerInfoForMediaType(serializer.NewCodecFactory(types).SupportedMediaTypes(), mediaType)
	w.Header().Set("Content-Type", mediaType)
	return encoding.Serializer.Encode(page, w)
}
