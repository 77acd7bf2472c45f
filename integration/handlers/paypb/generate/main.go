// Generate writes the .pb.go files as protoc would, with only Go.
package main

import (
	"context"
	"log"
	"os"

	_ "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/bufbuild/protocompile"
	_ "google.golang.org/genproto/googleapis/api/annotations"
	_ "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/pluginpb"
)

func main() {
	generate("pay")
	generate("shop")
}

func generate(name string) {
	linked := protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		file, err := protoregistry.GlobalFiles.FindFileByPath(path)
		return protocompile.SearchResult{Desc: file}, err
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.CompositeResolver{&protocompile.SourceResolver{}, linked})}
	files, err := compiler.Compile(context.Background(), name+".proto")
	must(err)
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: []string{name + ".proto"}}
	var add func(protoreflect.FileDescriptor)
	added := map[string]bool{}
	add = func(file protoreflect.FileDescriptor) {
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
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
	text, err := internal_gengo.GenerateFile(plugin, plugin.FilesByPath[name+".proto"]).Content()
	must(err)
	must(os.WriteFile(name+".pb.go", text, 0o644))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
