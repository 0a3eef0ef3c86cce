// Package peers joins the recorders of one job over TCP, apart from its MPI traffic.
// Rank 0's recorder is the hub. It serves its clock, and decides that the job hangs.
package peers

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
)

// An Invitation is all that a recorder needs to join. It is a secret of the job.
type Invitation struct {
	secret, port string
	hosts        []string
}

// longestInvitation is MPICH's MPI_MAX_PORT_NAME less its terminator, since MPI's name service may carry one.
const longestInvitation = 255

func (i Invitation) String() string {
	text := i.secret + "," + i.port
	for _, host := range i.hosts {
		if len(text)+1+len(host) <= longestInvitation {
			text += "," + host
		}
	}
	return text
}

func parse(text string) (Invitation, error) {
	fields := strings.Split(text, ",")
	if len(fields) < 3 {
		return Invitation{}, errors.New("the invitation is cut short")
	}
	return Invitation{fields[0], fields[1], fields[2:]}, nil
}

// reachable lists this host's addresses. Loopback serves if it has no other.
func reachable() (hosts []string) {
	addresses, _ := net.InterfaceAddrs()
	for _, a := range addresses {
		if network, ok := a.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			hosts = append(hosts, network.IP.String())
		}
	}
	if hosts == nil {
		return []string{loopback}
	}
	return hosts
}

const loopback = "127.0.0.1"

// credentials make both ends prove that they hold the key that the secret gives.
func (i Invitation) credentials() (*tls.Config, error) {
	seed := sha256.Sum256([]byte(i.secret))
	key := ed25519.NewKeyFromSeed(seed[:])
	template := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // No authority signs the key; VerifyConnection checks it.
		VerifyConnection: func(s tls.ConnectionState) error {
			if theirs, _ := s.PeerCertificates[0].PublicKey.(ed25519.PublicKey); !bytes.Equal(theirs, key[ed25519.SeedSize:]) {
				return errors.New("the peer is not of this job")
			}
			return nil
		},
	}, err
}
