#!/usr/bin/env bash
# Runs a control plane, a kubelet and DNS. Routes, firewall rules and cgroups are the container's
# own, and the kernel's other settings stay read-only. Each program logs to /var/log.
set -euo pipefail
mkdir -p /etc/kubernetes /etc/cni/net.d
cd /etc/kubernetes
address=$(hostname -i)
dns=10.96.0.10

start() { "$@" >"/var/log/$1.log" 2>&1 & }

for group in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
  mount -o remount,bind,rw "$group"
done
if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
  # In version 2, a group that has processes cannot hand controllers down.
  mkdir /sys/fs/cgroup/boot
  for process in 1 $$; do echo "$process" >/sys/fs/cgroup/boot/cgroup.procs; done
  sed 's/[^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
# The kubelet would change these for the whole machine, so it is given copies.
for setting in /proc/sys/{kernel/{panic,panic_on_oops,keys/root_max*},vm/{overcommit_memory,panic_on_oom}}; do
  cat "$setting" >"/run/${setting##*/}"
  mount --bind "/run/${setting##*/}" "$setting"
done
mount --make-rshared /
ln -s /dev/null /dev/kmsg # The kubelet insists on a kernel log.
ip address add "$dns/32" dev lo
ip route add blackhole 10.244.0.0/24 # A deleted pod is silent, and its traffic stays here.

openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kubernetes \
  -addext "subjectAltName=IP:127.0.0.1" -keyout server.key -out server.crt 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
cat >admin.conf <<END
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $PWD/server.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
END
cat >containerd.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/picket-test-pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "/etc/cni/net.d"}
END
cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
address: 127.0.0.1
clusterDNS: [$dns]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
evictionHard: {nodefs.available: "0%"}
imageGCHighThresholdPercent: 100
syncFrequency: 10s
END
# With this cache, as in many clusters, a pod's name leads to its old address for half a minute.
cat >Corefile <<END
cluster.local {
  bind $dns
  kubernetes {
    kubeconfig $KUBECONFIG test
    ttl 30
  }
  cache 30
}
. {
  bind $dns
  template ANY ANY {
    rcode NXDOMAIN
  }
}
END

start containerd --config containerd.toml
start etcd --data-dir /run/etcd
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
  --bind-address 127.0.0.1 --tls-cert-file server.crt --tls-private-key-file server.key \
  --token-auth-file tokens.csv --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24 \
  --service-account-issuer test --service-account-key-file server.key \
  --service-account-signing-key-file server.key --kubelet-preferred-address-types Hostname
until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 2; done

start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
  --root-ca-file server.crt --node-monitor-grace-period 10m
start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
start kubelet --kubeconfig "$KUBECONFIG" --config kubelet.yaml --node-ip "$address" \
  --hostname-override localhost
start kube-proxy --kubeconfig "$KUBECONFIG" --hostname-override localhost \
  --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
  --conntrack-tcp-timeout-close-wait 0 --oom-score-adj 0
start coredns -conf Corefile
wait -n || true
echo "a program has ended:" && tail -n 5 /var/log/{containerd,coredns,etcd,kube*}.log
exit 1
