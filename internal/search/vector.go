package search

import (
	"errors"
	"math"
	"math/bits"
)

// vector is an embedding of length one, or all zeros.
type vector []float32

// normalize returns a copy of an embedding, scaled so that a dot product is a cosine.
func normalize(embedding []float32) (vector, error) {
	var squares float64
	for _, x := range embedding {
		squares += float64(x) * float64(x)
	}
	if len(embedding) == 0 || math.IsNaN(squares) || math.IsInf(squares, 0) {
		return nil, errors.New("an embedding is empty, or holds a number that is not finite")
	}
	v := make(vector, len(embedding))
	if length := math.Sqrt(squares); length > 0 {
		for i, x := range embedding {
			v[i] = float32(float64(x) / length)
		}
	}
	return v, nil
}

func (v vector) dot(w vector) float32 {
	// Four sums do not wait for each other, which is about twice as fast as one.
	var s0, s1, s2, s3 float32
	for len(v) >= 4 && len(w) >= 4 {
		s0 += v[0] * w[0]
		s1 += v[1] * w[1]
		s2 += v[2] * w[2]
		s3 += v[3] * w[3]
		v, w = v[4:], w[4:]
	}
	for i := range v {
		s0 += v[i] * w[i]
	}
	return s0 + s1 + s2 + s3
}

// sketch has one bit for each dimension of a vector. Similar vectors have many bits in common.
type sketch []uint64

// sketch sets the bit of each dimension in which v is above centre.
func (v vector) sketch(centre []float32) sketch {
	s := make(sketch, (len(v)+63)/64)
	for i, x := range v {
		if x > centre[i] {
			s[i/64] |= 1 << (i % 64)
		}
	}
	return s
}

// agreement counts the bits that are equal in both.
func (s sketch) agreement(other sketch) (equal int) {
	for i, word := range s {
		equal += bits.OnesCount64(^(word ^ other[i]))
	}
	return equal
}
