paddock_module(USES base net LINKS aws-cpp-sdk-core aws-cpp-sdk-s3 aws-cpp-sdk-sts CURL::libcurl)
