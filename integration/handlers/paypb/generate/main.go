// Generate writes pay.pb.go as protoc would, with only Go.
package main

import (
	"context"
	"log"
	"os"

	"github.com/bufbuild/protocompile"
	_ "google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/pluginpb"
)

func main() {
	linked := protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		file, err := protoregistry.GlobalFiles.FindFileByPath(path)
		return protocompile.SearchResult{Desc: file}, err
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.CompositeResolver{&protocompile.SourceResolver{}, linked})}
	files, err := compiler.Compile(context.Background(), "pay.proto")
	must(err)
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: []string{"pay.proto"}}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(file))
	}
	add(files[0])
	wire, err := proto.Marshal(request) // The plugin expects options as they come off the wire.
	must(err)
	must(proto.Unmarshal(wire, request))
	plugin, err := protogen.Options{}.New(request)
	must(err)
	text, err := internal_gengo.GenerateFile(plugin, plugin.FilesByPath["pay.proto"]).Content()
	must(err)
	must(os.WriteFile("pay.pb.go", text, 0o644))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
