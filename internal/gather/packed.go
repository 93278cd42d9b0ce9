package gather

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"graceguard.io/graceguard/internal/spec/workload"
)

// packed is a Workload as a cache keeps it. A large cluster has 150,000 ReplicaSets. Encoded, each takes a quarter
// of the memory, and leaves the garbage collector almost no pointers to follow.
type packed struct {
	metadata    []byte
	argo        *workload.ArgoSpec
	onlyReplica bool
}

func pack(w *Workload) *packed {
	metadata, _ := w.ObjectMeta.Marshal() // These fields always encode.
	return &packed{metadata: metadata, argo: w.Argo, onlyReplica: w.OnlyReplica}
}

func (p *packed) unpack() *Workload {
	w := &Workload{}
	_ = w.ObjectMeta.Unmarshal(p.metadata) // pack encoded it.
	w.Argo, w.OnlyReplica = p.argo, p.onlyReplica
	return w
}

// GetObjectMeta gives an informer the object's name and resource version.
func (p *packed) GetObjectMeta() metav1.Object { return p.unpack().meta() }

// GetObjectKind implements runtime.Object.
func (*packed) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject needs no copy, because nothing changes a packed object.
func (p *packed) DeepCopyObject() runtime.Object { return p }

// parcel carries an object through an informer to the [Index], which keeps what it needs in its own form.
// The informer's store is then left with only the object's name.
type parcel struct {
	packed
	contents object
}

func wrap(contents object) *parcel {
	label := &Workload{}
	label.Namespace, label.Name, label.ResourceVersion = contents.GetNamespace(), contents.GetName(), contents.GetResourceVersion()
	return &parcel{*pack(label), contents}
}

// take works once, which is enough for an informer that has one handler and no resync.
func (p *parcel) take() (contents object) {
	contents, p.contents = p.contents, nil
	return contents
}
